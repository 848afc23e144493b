// Makes a model in code. Each call checks its operands' types, and their shapes where these do not
// depend on data; a call that throws adds nothing that runs.
#pragma once

#include <array>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "veery/model.h"
#include "veery/tensor.h"

#pragma GCC visibility push(default)
namespace veery {

enum class UnaryOp {
  identity,  // With an output type, this quantizes or dequantizes.
  abs,
  neg,
  square,
  sqrt,
  rsqrt,
  exp,
  log,
  tanh,
  logistic,
  hard_swish,
  gelu,
  logical_not,
};
enum class BinaryOp { add, sub, mul, div, min, max, pow, equal, less, logical_and, logical_or };
enum class ReduceOp { sum, mean, max, min, product, any, all };
enum class Interpolation { nearest, bilinear };

// What an operation gives: by default the type of its first operand, and any value.
struct ResultOptions {
  std::optional<TensorType> type{};
  float low = -std::numeric_limits<float>::infinity();  // In real values: 0 is a ReLU.
  float high = std::numeric_limits<float>::infinity();
};

struct WindowOptions {
  std::array<int, 2> stride{1, 1};  // Height, then width.
  std::array<int, 2> dilation{1, 1};
  bool same_padding = false;  // So that output = ceil(input / stride). Otherwise none.
};

class GraphBuilder {
 public:
  // A tensor of the model or of one loop's callback, usable only there.
  class Value {
    friend class GraphBuilder;
    Value(uint64_t scope, int index) : scope_(scope), index_(index) {}
    uint64_t scope_;
    int index_;
  };
  using Values = std::vector<Value>;
  using Integers = std::vector<int64_t>;

  GraphBuilder();
  ~GraphBuilder();

  Value input(std::string name, TensorType type, const Shape& shape);
  Value constant(const TensorView& data);  // Copies it.
  Value constant(TensorType type, const Shape& shape, const std::vector<float>& real_values);

  // input [N, H, W, C], weights [O, KH, KW, C / groups], bias [O]. C groups make it depthwise.
  Value conv(Value input, Value weights, std::optional<Value> bias = {},
             const WindowOptions& window = {}, int groups = 1, const ResultOptions& result = {});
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

  // Replaces the values by body(values) while condition(values) holds. Each callback is called
  // once, and may use only its arguments and what it adds itself.
  Values while_loop(const Values& initial, const std::function<Value(const Values&)>& condition,
                    const std::function<Values(const Values&)>& body);

  Model build(const Values& outputs) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace veery
#pragma GCC visibility pop
