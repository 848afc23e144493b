// Makes a model in code. Each call checks its operands' types, and their shapes where these do not
// depend on data; a call that throws adds no operator. docs/builder.md lists all operations.
#pragma once

#include <array>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "veery/custom_operator.h"
#include "veery/model.h"
#include "veery/tensor.h"

#pragma GCC visibility push(default)
namespace veery {

// clang-format off
enum class UnaryOp {
  identity,  // With an output type, this quantizes or dequantizes.
  abs, neg, square, sqrt, rsqrt, exp, log, sin, cos, tanh, logistic, hard_swish, gelu, gelu_tanh,
  elu, leaky_relu, floor, ceil, round, sign, logical_not,
};
enum class BinaryOp {
  add, sub, mul, div, min, max, squared_difference, prelu, pow, floor_div, floor_mod, atan2,
  bitwise_and, bitwise_xor, shift_left, shift_right, equal, not_equal, less, less_equal, greater,
  greater_equal, logical_and, logical_or,
};
// clang-format on
enum class ReduceOp { sum, mean, max, min, product, any, all };
enum class Interpolation { nearest, bilinear };
// A hint. A backend that cannot follow it chooses by itself.
enum class ConvMethod { automatic, gemm, direct, winograd };

// What an operation gives: by default the type of its first operand, and any value.
struct ResultOptions {
  std::optional<TensorType> type{};
  float low = -std::numeric_limits<float>::infinity();  // In real values: 0 is a ReLU.
  float high = std::numeric_limits<float>::infinity();
};

struct WindowOptions {
  std::array<int, 2> stride{1, 1};  // Height, then width.
  std::array<int, 2> dilation{1, 1};
  bool same_padding = false;     // So that output = ceil(input / stride). Otherwise `padding`.
  std::array<int, 4> padding{};  // Top, bottom, left, right.
};

// A setting of an operation: a number, a boolean, a list of numbers, or a word.
struct Attribute {
  // NOLINTBEGIN(google-explicit-constructor): written in place, as in {{"size", {7, 7}}}.
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Attribute(T number) : value(std::vector{static_cast<double>(number)}) {}
  template <class T>
  Attribute(std::initializer_list<T> list) : value(std::vector<double>(list.begin(), list.end())) {}
  template <class T>
  Attribute(const std::vector<T>& list) : value(std::vector<double>(list.begin(), list.end())) {}
  Attribute(const char* word) : value(word) {}
  Attribute(std::string word) : value(std::move(word)) {}
  // NOLINTEND(google-explicit-constructor)

  std::variant<std::vector<double>, std::string> value;
};
using Attributes = std::map<std::string, Attribute, std::less<>>;

// One call of the builder, as hints, placements, profiles and messages know it.
struct BuiltOperator {
  int subgraph = 0;
  int index = 0;
  std::string name{};
  std::vector<std::string> primitives{};  // What backends are asked to run for it.
};

class GraphBuilder {
 public:
  // A tensor of the model or of one callback, usable only there.
  class Value {
    friend class GraphBuilder;
    Value(uint64_t scope, int index) : scope_(scope), index_(index) {}
    uint64_t scope_;
    int index_;
  };
  using Values = std::vector<Value>;
  using Inputs = std::vector<std::optional<Value>>;  // An optional operand may be left out.
  using Integers = std::vector<int64_t>;
  // Defines a subgraph. It is called once, and may use only its arguments and what it adds itself.
  using Function = std::function<Values(const Values&)>;

  GraphBuilder();
  ~GraphBuilder();

  Value input(std::string name, TensorType type, const Shape& shape);
  Value constant(const TensorView& data);  // Copies it.
  Value constant(TensorType type, const Shape& shape, const std::vector<float>& real_values);
  Value integers(const Integers& values);  // An int64 vector, for shapes and axes.

  // Adds any of operations(). `type` and `types` replace those that the outputs would have.
  Value apply(std::string_view operation, const Inputs& inputs, const Attributes& attributes = {},
              const std::optional<TensorType>& type = {});
  // For one with several outputs, or none.
  Values apply_all(std::string_view operation, const Inputs& inputs,
                   const Attributes& attributes = {}, const std::vector<TensorType>& types = {});
  static std::vector<std::string> operations();

  // Short forms of apply() for the everyday operations.

  // input [N, H, W, C], weights [O, KH, KW, C / groups], bias [O]. C groups make it depthwise.
  Value conv(Value input, Value weights, std::optional<Value> bias = {},
             const WindowOptions& window = {}, int groups = 1, const ResultOptions& result = {},
             ConvMethod method = ConvMethod::automatic);
  // a [..., M, K], b [..., K, N], bias [N].
  Value matmul(Value a, Value b, std::optional<Value> bias = {}, const ResultOptions& result = {});
  Value max_pool(Value input, std::array<int, 2> size, const WindowOptions& window = {});
  Value average_pool(Value input, std::array<int, 2> size, const WindowOptions& window = {});
  // With half-pixel centres.
  Value resize(Value input, std::array<int, 2> size, Interpolation interpolation);

  Value unary(UnaryOp op, Value input, const ResultOptions& result = {});
  Value binary(BinaryOp op, Value a, Value b, const ResultOptions& result = {});  // Broadcasts.
  Value cast(Value input, DType dtype);
  Value reduce(ReduceOp op, Value input, const Integers& axes, bool keep_dims = false,
               const std::optional<TensorType>& type = {});
  Value softmax(Value input, const std::optional<TensorType>& type = {});  // Along the last axis.

  Value reshape(Value input, const Integers& shape);  // -1 takes whatever is left.
  Value transpose(Value input, const Integers& permutation);
  Value slice(Value input, const Integers& begin, const Integers& size);  // -1 reaches the end.
  Value concat(const Values& inputs, int axis);
  // Before and after each axis.
  Value pad(Value input, const std::vector<std::array<int64_t, 2>>& paddings, float fill = 0);
  // int64 [count, rank]: the positions of the nonzero elements.
  Value where(Value input);

  // A handle to state that a session keeps between runs, and that starts as `initial`.
  Value variable(const TensorView& initial);
  Value read(Value variable);
  void assign(Value variable, Value value);

  // Replaces the values by body(values) while condition(values) holds.
  Values while_loop(const Values& initial, const std::function<Value(const Values&)>& condition,
                    const Function& body);
  // Runs the branch that a boolean or an integer picks; one outside the list picks the last.
  Values branch(Value choice, const Values& arguments, const std::vector<Function>& branches);
  // Makes all that `body` adds one operator of this name.
  Values call(const std::string& name, const Values& arguments, const Function& body);

  // An operator that `function` computes. The outputs' types bind it; their shapes only serve to
  // check later calls.
  Values custom(const std::string& name, const Inputs& inputs,
                const std::vector<TensorInfo>& outputs, CustomOperator function,
                std::span<const std::byte> options = {});
  // An operator that Veery does not know. The model can be inspected, and compiling refuses it
  // unless Options::custom_operators has its name.
  Values stand_in(const std::string& name, const Inputs& inputs,
                  const std::vector<TensorInfo>& outputs, std::span<const std::byte> options = {});

  TensorInfo info(Value value) const;
  // At the inputs' declared shapes; nothing if it depends on data.
  std::optional<Shape> shape_of(Value value) const;
  BuiltOperator operator_of(Value value) const;  // Throws for an input or a constant.
  std::vector<BuiltOperator> operators() const;

  // `names` is empty, or has one for each output. The builder can go on afterwards.
  Model build(const Values& outputs, const std::vector<std::string>& names = {}) const;

 private:
  class [[gnu::visibility("hidden")]] Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace veery
#pragma GCC visibility pop
