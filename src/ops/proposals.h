// The box arithmetic of Faster R-CNN. Boxes are x1, y1, x2, y2, and an image's size is its height,
// then its width. Operands may be floats or quantized, in any mix; the arithmetic is float32.
#pragma once

#include <array>
#include <limits>

#include "graph/op.h"

namespace veery::ops {

// Moves a box's centre by (dx, dy) times its size, multiplies its size by exp(dw, dh), and clamps
// the corners to the image. The defaults are NNAPI's.
struct BoxDecoding {
  // 1 where x2 names a box's last pixel: a side is x2 - x1 + extra, and x ends at width - extra.
  float extra = 0;
  std::array<float, 4> weights{1, 1, 1, 1};                    // Divide dx, dy, dw and dh.
  float most_growth = std::numeric_limits<float>::infinity();  // Caps dw and dh.
  bool removes_extra = false;                                  // From the new x2 and y2.
  bool strict = false;  // A box with x2 < x1 or y2 < y1 is an error.
};

// boxes [n, 4], deltas [n, 4 * classes], sizes [images, 2], optional integer images [n] (otherwise
// all are of the first) -> boxes in the shape of the deltas.
struct BoxTransform {
  static constexpr std::string_view kName = "box_transform";
  BoxDecoding decoding{};
  float input_scale = 1;   // Divides the boxes.
  float output_scale = 1;  // Multiplies the results.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// scores [N, H, W, A], deltas [N, H, W, 4 * A], anchors [A, 4], sizes [N, 2]
// -> scores [K], boxes [K, 4], int32 images [K], and how many places are used, as a 32-bit [1].
// K is N times the least of H * W * A and the two limits. The places run by image, then by falling
// score, with the first of equals first; unused ones are zero.
struct Proposals {
  static constexpr std::string_view kName = "proposals";
  BoxDecoding decoding{};
  std::array<float, 2> stride{1, 1};  // Between the anchors of neighbouring rows, and columns.
  float score_limit = -std::numeric_limits<float>::infinity();  // To exceed.
  int most_candidates = 0;   // The best of an image, before any is dropped. Zero or less for all,
  int most_kept = 0;         // as here.
  float overlap_limit = 1;   // A box is dropped above this intersection over union with a kept one,
  float least_side = 0;      // or with a side below this, or with its centre past the image.
  bool drops_equal = false;  // Exactly at those two limits, too.
  bool sizes_intersections = false;  // `least_side` is of its intersection with each kept box.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
