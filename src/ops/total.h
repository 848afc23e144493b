// Sums and averages, as pools and reductions share them (numerics.h).
#pragma once

#include "ops/checks.h"
#include "ops/elements.h"

namespace veery::ops {

// Adds up floats, or the steps of quantized values, which a double holds exactly.
class Totals {
 public:
  explicit Totals(const TensorView& input)
      : input_(input), scale_(input.type->scale()), quantized_(!is_float(input.dtype())) {}

  double term(int64_t index) const {
    return quantized_ ? static_cast<double>(input_.steps(index)) : input_.real(index);
  }
  // The real value of a sum of terms, over `count`.
  double average(double sum, int64_t count) const {
    if (!quantized_) return sum / static_cast<double>(count);
    return static_cast<float>(sum) * average_multiplier(scale_, count);
  }

 private:
  Elements input_;
  float scale_;
  bool quantized_;
};

}  // namespace veery::ops
