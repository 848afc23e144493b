// The prior boxes and the detections of a single-shot detector, as Caffe's SSD lays them out. Boxes
// are x1, y1, x2, y2, as shares of the image.
#pragma once

#include <array>
#include <limits>

#include "graph/op.h"

namespace veery::ops {

// A feature map and an image, both [N, H, W, C] -> float32 [2, 4 * H * W * priors of a cell]: the
// boxes of the map's cells, then their variances. For each least size m, a cell has a square of m,
// one of sqrt(m * its most size) if there are those, then a box of area m^2 for each ratio but 1.
struct PriorBoxes {
  static constexpr std::string_view kName = "prior_boxes";
  static constexpr bool kReadsOnlyShapes = true;
  std::vector<float> least_sizes{};
  std::vector<float> most_sizes{};
  std::vector<float> ratios{};         // Of width to height. Repeats count once.
  bool flip = true;                    // Each ratio is followed by its inverse.
  bool clip = false;                   // To [0, 1].
  std::vector<float> variances{0.1F};  // One or four.
  float offset = 0.5F;                 // Of a cell's centre, in steps.
  // Height, then width. If either is zero, both follow from the inputs' shapes.
  std::array<float, 2> image_size{};
  std::array<float, 2> steps{};
  bool channels_first = false;  // The inputs are [N, C, H, W].

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// float32 locations [N, P * 4], or [N, P * classes * 4] unless they are shared, confidences
// [N, P * classes], priors [2, 4 * P] -> [N * most_kept, 7]: image, label, score and box, by image,
// then label, then falling score. Unused rows come last, and are zero but for an image of -1. Of
// equal scores, the lower label and then the earlier prior wins.
struct DetectionOutput {
  static constexpr std::string_view kName = "detection_output";
  // What a location moves: the corners, the corners in units of the prior's size, or the centre in
  // those units and the size by its exponential.
  enum class Coding : uint8_t { corner, corner_size, center_size };
  int classes = 1;
  int most_kept = 1;  // Of one image.
  float overlap_limit = 1;
  Coding coding = Coding::center_size;
  bool shared_locations = true;
  bool variances_applied = false;  // The locations include them already.
  int background = -1;             // A label to leave out.
  float score_limit = -std::numeric_limits<float>::infinity();  // To exceed.
  int most_candidates = -1;                                     // Of one class; negative for all.
  float eta = 1;  // Multiplies a class's overlap limit after each box, while that is above 0.5.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
