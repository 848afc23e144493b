// Keeps the best of boxes that overlap.
#pragma once

#include <array>

#include "graph/op.h"

namespace veery::ops {

using Corners = std::array<float, 4>;  // Top, left, bottom, right.

// Intersection over union; zero if a box is empty.
float overlap(const Corners& a, const Corners& b);

// float32 boxes [B, 4] by any two opposite corners, scores [B], the most to keep, the overlap that
// suppresses, the score to exceed -> int32 indices [most], their number. Unused places are zero,
// and of equal scores the first wins.
//
// With a sixth input, sigma, lesser overlaps lower a score by exp(-overlap^2 / (2 sigma)), and the
// final scores are the second of three outputs.
struct NonMaxSuppression {
  static constexpr std::string_view kName = "non_max_suppression";
  static constexpr uint32_t kShapeOperands = 1U << 2;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
