// Primitives that count, or that add up along an axis.
#pragma once

#include "graph/op.h"

namespace veery::ops {

// start, limit, delta -> a scalar: how many values from `start` on, `delta` apart, precede `limit`.
struct RangeLength {
  static constexpr std::string_view kName = "range_length";

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// start, delta, length -> [length], each the last plus `delta`. Only the length is a shape operand,
// so that a range that slides keeps its plan.
struct Progression {
  static constexpr std::string_view kName = "progression";
  static constexpr uint32_t kShapeOperands = 1U << 2;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// input, axis -> the running sums along it.
struct CumulativeSum {
  static constexpr std::string_view kName = "cumulative_sum";
  static constexpr uint32_t kShapeOperands = 1U << 1;
  bool exclusive = false;  // A sum leaves out the element at its own place.
  bool reverse = false;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// float32 input -> input * (bias + alpha * s) ^ -beta, where s sums the squares of the elements at
// most `radius` away along the last axis.
struct LocalResponseNorm {
  static constexpr std::string_view kName = "local_response_norm";
  int radius = 0;
  float bias = 1;
  float alpha = 1;
  float beta = 0.5F;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
