// The last step of Faster R-CNN: within each image and class, better boxes lower the scores of
// those that they overlap.
#pragma once

#include "graph/op.h"

namespace veery::ops {

// scores [n, classes], boxes [n, 4 * classes] as x1, y1, x2, y2, int32 images [n] with those of one
// image together -> scores [K], boxes [K, 4], int32 classes [K], int32 images [K], by image, class
// and falling score. Class 0 is the background, and is left out.
struct ClassSuppression {
  static constexpr std::string_view kName = "class_suppression";
  // What a score is multiplied by, for an intersection over union of x with a kept box.
  enum class Decay : uint8_t {
    hard,      // 0 from `overlap_limit` on.
    linear,    // 1 - x from `overlap_limit` on.
    gaussian,  // exp(-x^2 / sigma).
  };
  Decay decay = Decay::hard;
  float overlap_limit = 1;
  float sigma = 1;
  float score_limit = 0;    // To exceed at first.
  float decayed_limit = 0;  // To reach afterwards.
  int most_kept = -1;       // Of an image. Negative for all.

  void check(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

}  // namespace veery::ops
