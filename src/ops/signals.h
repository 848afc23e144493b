// Primitives for signals, beyond Fourier transforms.
#pragma once

#include "graph/op.h"

namespace veery::ops {

// The number of a spectrum's bins [1], the sample rate [1] -> float32 [bins, channels]: triangular
// filters, evenly spaced on the mel scale, each reaching to the centres of its neighbours.
struct MelFilters {
  static constexpr std::string_view kName = "mel_filters";
  static constexpr uint32_t kShapeOperands = 1U << 0;
  int channels = 1;
  double lowest_hertz = 0;
  double highest_hertz = 0;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// The orthonormal Walsh-Hadamard transform of each `size` elements along the last axis, in float32.
struct Hadamard {
  static constexpr std::string_view kName = "hadamard";
  int size = 1;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// a, b -> a - b, in float32 and without broadcasting. A difference above `limit` is an error.
struct CheckedDifference {
  static constexpr std::string_view kName = "checked_difference";
  static constexpr bool kHasEffects = true;
  float limit = 0;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
