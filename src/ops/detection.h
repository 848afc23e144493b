// The last step of an SSD detector: decodes boxes and keeps the best of those that overlap.
#pragma once

#include <array>

#include "graph/op.h"

namespace veery::ops {

// encodings [1, B, 4 or more], scores [1, B, classes, after at most one for the background],
// anchors [B, 4], and without `per_class` each box's best class score as float32 [1, B]
// -> float32 corners [1, D, 4], classes [1, D], scores [1, D] and the number of boxes found [1],
// where D is max_detections * classes_per_detection. Unused places are zero.
//
// Finding the best scores is nearly all of the work, so it is left to nodes that any backend runs.
struct DetectionPostProcess {
  static constexpr std::string_view kName = "detection_post_process";
  int classes = 1;
  int max_detections = 1;
  int classes_per_detection = 1;
  bool per_class = false;  // Suppresses within each class, not among all boxes at once.
  int detections_per_class = 100;
  float score_threshold = 0;
  float overlap_threshold = 0.5F;           // Of intersection over union.
  std::array<float, 4> scales{1, 1, 1, 1};  // Divide an encoding's y, x, height and width.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
