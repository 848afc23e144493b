// Primitives that compute each output element from the input elements at its position. On quantized
// tensors they dequantize, apply the function and quantize (numerics.h).
#pragma once

#include "graph/op.h"
#include "ops/numerics.h"

namespace veery::ops {

struct Unary {
  static constexpr std::string_view kName = "unary";
  enum class Kind : uint8_t {
    identity,  // Keeps the real value: quantizes, dequantizes, widens float16, or only clamps.
    abs,
    neg,
    square,
    sqrt,
    rsqrt,
    exp,
    log,
    sin,
    cos,
    tanh,
    logistic,
    hard_swish,
    gelu,
    gelu_tanh,
    elu,
    leaky_relu,
    floor,
    ceil,
    round,
    sign,
    logical_not,
  };
  Kind kind = Kind::identity;
  float alpha = 0;  // The slope of leaky_relu.
  Clamp clamp{};

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// The operands broadcast against each other, aligned at their last dimensions.
struct Binary {
  static constexpr std::string_view kName = "binary";
  enum class Kind : uint8_t {
    add,
    sub,
    mul,
    div,
    min,
    max,
    squared_difference,
    prelu,  // a, or a * b where a is negative.
    pow,
    floor_div,
    floor_mod,
    atan2,
    bitwise_and,
    bitwise_xor,
    shift_left,   // A count outside the type's width leaves zero.
    shift_right,  // Keeps the sign. The count is clamped to the places of the type's bits.
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    logical_and,
    logical_or,
  };
  Kind kind = Kind::add;
  Clamp clamp{};

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// condition, a, b -> a where the condition holds, else b. All three broadcast.
struct Select {
  static constexpr std::string_view kName = "select";
  bool by_rows = false;  // A one-dimensional condition then runs along the first axis instead.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// Converts stored values to the output's type, ignoring quantization.
struct Cast {
  static constexpr std::string_view kName = "cast";

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
