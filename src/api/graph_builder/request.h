// One call of an operation by its name. An operation is a function of this, listed in the file of
// its family: it reads the attributes that it takes, and adds its primitives.
#pragma once

#include <set>

#include "api/graph_builder/draft.h"
#include "graph/fail.h"
#include "ops/numerics.h"
#include "ops/window.h"
#include "veery/graph_builder.h"

namespace veery::builder {

// Words with a space between each, in the order of the enum that they name.
std::vector<std::string> split_words(std::string_view words);
extern const std::string_view kUnaryWords;
extern const std::string_view kBinaryWords;
extern const std::string_view kReduceWords;
extern const std::string_view kMethodWords;

class Request {
 public:
  Request(Draft& draft, Ids inputs, const Attributes& attributes, const Types& types)
      : draft(draft), inputs(std::move(inputs)), attributes_(attributes), types_(types) {}

  ValueId input(size_t position) const;  // Throws if it is missing.
  bool has(size_t position) const {
    return position < inputs.size() && inputs[position] != kNoValue;
  }
  void takes_at_most(size_t count) const;
  TensorType type(size_t position) const { return draft.type(input(position)); }
  // The caller's type for an output, or else `usual`.
  TensorType result(const TensorType& usual, size_t output = 0) const;
  TensorType stated_result() const;

  // T is a number, a string, a Shape, or a vector or array of numbers. One number fills an array.
  template <class T>
  T get(std::string_view name, T usual) {
    if (const Attribute* given = find(name)) convert(name, *given, usual);
    return usual;
  }
  template <class T>
  T need(std::string_view name) {
    require(find(name) != nullptr, "it needs the attribute '{}'", name);
    return get(name, T{});
  }
  bool flag(std::string_view name) { return get(name, false); }
  template <class Enum>
  Enum choose(std::string_view name, std::string_view words, Enum usual) {
    return static_cast<Enum>(choose_index(name, words, static_cast<int>(usual)));
  }
  ops::Clamp clamp(const std::string& prefix = "");  // "low" and "high".
  // "stride", "dilation" and "padding", for this many axes.
  template <size_t kAxes = 2>
  std::array<ops::WindowAxis, kAxes> window() {
    std::array<ops::WindowAxis, kAxes> axes{};
    read_window(axes);
    return axes;
  }

  // Adds a primitive on the inputs. By default it has one output, of the first one's type.
  Ids emit(Op op) { return emit(std::move(op), {type(0)}); }
  Ids emit(Op op, Types usual);
  // Throws for an attribute or a type that the operation had no use for.
  void finish(size_t outputs) const;

  Draft& draft;
  Ids inputs;

 private:
  const Attribute* find(std::string_view name);
  int choose_index(std::string_view name, std::string_view words, int usual);
  void read_window(std::span<ops::WindowAxis> axes);

  // There must be `count`, unless that is zero; one serves for all.
  static std::vector<double> numbers(std::string_view name, const Attribute& given, size_t count);
  static void require_whole(std::string_view name, double value, double lowest, double highest);
  template <class T>
  static T narrowed(std::string_view name, double value) {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_integral_v<T>) {
      require_whole(name, value, static_cast<double>(Limits::lowest()),
                    static_cast<double>(Limits::max()));
    }
    return static_cast<T>(value);
  }
  static void convert(std::string_view name, const Attribute& given, std::string& into);
  static void convert(std::string_view name, const Attribute& given, Shape& into);
  template <class T>
  static void convert(std::string_view name, const Attribute& given, T& into) {
    if constexpr (std::is_arithmetic_v<T>) {
      into = narrowed<T>(name, numbers(name, given, 1)[0]);
    } else {
      constexpr bool kGrows = requires { into.clear(); };
      const std::vector<double> values = numbers(name, given, kGrows ? 0 : into.size());
      if constexpr (kGrows) into.resize(values.size());
      for (size_t i = 0; i < values.size(); ++i) {
        into[i] = narrowed<typename T::value_type>(name, values[i]);
      }
    }
  }

  const Attributes& attributes_;
  const Types& types_;
  std::set<std::string, std::less<>> asked_;
};

using Operations = std::map<std::string, std::function<Ids(Request&)>, std::less<>>;

// An operation without attributes, whose output is like its first input, or of this type.
inline auto as_is(const Op& op) {
  return [op](Request& r) { return r.emit(op); };
}
inline auto giving(DType dtype, const Op& op) {
  return [op, dtype](Request& r) { return r.emit(op, {{dtype}}); };
}

Operations arithmetic_operations();
Operations movement_operations();
Operations stateful_operations();
Operations vision_operations();

// "activation", which is "relu", "relu6" or a unary operation, with "alpha", "low" and "high".
struct Activation {
  std::optional<Op> function;
  ops::Clamp clamp;  // Of the result; a function has it already.
};
Activation read_activation(Request& r, const std::string& prefix, std::string_view usual);

Ids add_operation(Draft& draft, std::string_view name, Ids inputs, const Attributes& attributes,
                  const Types& types, bool one_output);
const Operations& all_operations();

}  // namespace veery::builder
