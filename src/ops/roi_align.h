// Samples boxes of a feature map onto a fixed grid, as in Mask R-CNN.
#pragma once

#include <array>

#include "graph/op.h"

namespace veery::ops {

// input [N, H, W, C], boxes [n, 4] as x1, y1, x2, y2, integer images [n] -> [n, size..., C].
// Without `images` the boxes are [n, 5], and the first stored value of each is its image.
//
// A box is at least one pixel across. Each cell of it is the mean of bilinear samples, for which
// the last row and column repeat.
struct RoiAlign {
  static constexpr std::string_view kName = "roi_align";
  std::array<int, 2> size{1, 1};     // Height, then width, as are the next two.
  std::array<float, 2> scale{1, 1};  // From a box's units to the input's pixels.
  std::array<int, 2> samples{0, 0};  // In a cell. Zero takes its size, rounded up.
  // A box that is reversed or leaves the input is an error. Otherwise a cell starts no earlier than
  // the input, and one outside it is zero.
  bool strict = false;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;

  // The rest is for backends too.

  struct Region {
    int64_t image = 0;
    std::array<float, 2> start{};  // In the input's pixels.
    std::array<float, 2> cell{};
  };
  // Throws for a box that cannot be used. Reads only the shape of the first input.
  Region region(const Operands& operands, int64_t box) const;

  // The samples separate by axis: a cell is a weighted sum over some rows and some columns.
  struct Tap {
    int64_t position = 0;
    float weight = 0;
  };
  // Those of cell `index`, along an axis of `extent` pixels. `room` holds that many.
  std::span<const Tap> taps(const Region& region, int axis, int64_t index, int64_t extent,
                            Tap* room) const;
};

}  // namespace veery::ops
