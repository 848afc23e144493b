// Primitives that lay sliding windows side by side, or add them up again, so that the arithmetic
// between can be an ordinary product or transform.
#pragma once

#include <vector>

#include "graph/op.h"
#include "ops/numerics.h"
#include "ops/window.h"

namespace veery::ops {

// input [N, D, ..., C], a scalar for the padding -> [N, windows along D, ..., taps * C].
// An input shorter than one window has none.
struct Unfold {
  static constexpr std::string_view kName = "unfold";
  WindowAxis axis{};
  int64_t taps = 1;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// float32 patches [N, D, H, W, taps * C], the output's shape [5], optional bias [C]. Adds each tap
// to the place where a convolution of the output would have read it.
struct OverlapAdd {
  static constexpr std::string_view kName = "overlap_add";
  static constexpr uint32_t kShapeOperands = 1U << 1;
  std::array<WindowAxis, 3> window{};
  std::array<int64_t, 3> taps{1, 1, 1};
  Clamp clamp{};

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
