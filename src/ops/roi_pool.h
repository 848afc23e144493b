// Takes the largest value of each cell of a box, as in Fast R-CNN.
#pragma once

#include <array>

#include "graph/op.h"

namespace veery::ops {

// Has the operands of a strict RoiAlign, and an output of the input's type. A box's corners round
// to pixels, which it includes. A cell covers every pixel that it touches, and is zero with none.
struct RoiPool {
  static constexpr std::string_view kName = "roi_pool";
  std::array<int, 2> size{1, 1};     // Height, then width, as is the next.
  std::array<float, 2> scale{1, 1};  // From a box's units to the input's pixels.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
