// Primitives that combine the elements along axes.
#pragma once

#include "graph/op.h"

namespace veery::ops {

// input, axes. Axes may be negative or repeated; none leaves the input's shape.
struct Reduce {
  static constexpr std::string_view kName = "reduce";
  static constexpr uint32_t kShapeOperands = 1U << 1;
  enum class Kind : uint8_t { sum, mean, max, min, product, any, all };
  Kind kind = Kind::sum;
  bool keep_dims = false;

  // Bit i is set if axis i is reduced.
  static uint32_t axis_mask(const Operands& operands);

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// input, axis -> the first position of the largest or smallest element along it.
struct ArgExtreme {
  static constexpr std::string_view kName = "arg_extreme";
  static constexpr uint32_t kShapeOperands = 1U << 1;
  bool largest = true;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// Along the last axis, of beta * input.
struct Softmax {
  static constexpr std::string_view kName = "softmax";
  float beta = 1;
  bool log = false;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
