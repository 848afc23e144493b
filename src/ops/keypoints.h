// Finds the peak of each heat map to a fraction of a pixel, as in Keypoint R-CNN.
#pragma once

#include "graph/op.h"

namespace veery::ops {

// maps [n, S, S, K], the boxes that they cover [n, 4] as x1, y1, x2, y2
// -> scores [n, K], positions [n, K, 2] as x, y. A peak is the top of the quadratic through the
// first largest value and its neighbours, moved by at most a pixel and a half.
struct HeatmapPeaks {
  static constexpr std::string_view kName = "heatmap_peaks";

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
