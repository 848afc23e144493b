// Rules for operations on boxes.
#include <cmath>

#include "frontends/nnapi/lowering.h"
#include "ops/class_suppression.h"
#include "ops/compositions.h"
#include "ops/detection.h"
#include "ops/elementwise.h"
#include "ops/keypoints.h"
#include "ops/movement.h"
#include "ops/proposals.h"
#include "ops/roi_align.h"
#include "ops/roi_pool.h"
#include "ops/sequence.h"

namespace veery::nnapi {
namespace {

using B = ops::Binary::Kind;

const TensorType kFloat{DType::float32};
const TensorType kIndex{DType::int32};

void box_transform(Lowering& op) {
  op.emit(ops::BoxTransform{{.strict = true}},
          {op.input(0), op.input(1), op.input(3), op.input(2)});
}

void roi_align(Lowering& op) {
  const bool channels_first = op.flag(9);
  op.emit_image(ops::RoiAlign{.size = {op.integer(3), op.integer(4)},
                              .scale = {1 / op.real(5), 1 / op.real(6)},
                              .samples = {op.integer(7), op.integer(8)},
                              .strict = true},
                {op.image(0, channels_first), op.input(1), op.input(2)}, channels_first);
}

void roi_pooling(Lowering& op) {
  const bool channels_first = op.flag(7);
  op.emit_image(ops::RoiPool{{op.integer(3), op.integer(4)}, {1 / op.real(5), 1 / op.real(6)}},
                {op.converted(op.image(0, channels_first), op.output()), op.input(1), op.input(2)},
                channels_first);
}

void heatmap_peaks(Lowering& op) {
  op.emit(ops::HeatmapPeaks{}, {op.image(0, op.flag(2)), op.input(1)});
}

void proposals(Lowering& op) {
  const bool channels_first = op.flag(10);
  std::vector<ValueId> padded = op.outputs();
  for (ValueId& id : padded) id = op.graph().add_value(op.type(id));
  const ValueId count = padded.emplace_back(op.graph().add_value(kIndex));
  op.add(ops::Proposals{.decoding = {.strict = true},
                        .stride = {op.real(4), op.real(5)},
                        .most_candidates = op.integer(6),
                        .most_kept = op.integer(7),
                        .overlap_limit = op.real(8),
                        .least_side = op.real(9),
                        .drops_equal = true},
         {op.image(0, channels_first), op.image(1, channels_first), op.input(2), op.input(3)},
         padded);
  for (const size_t i : {0, 1, 2}) {
    op.add(ops::StridedSlice{}, {padded[i], op.integers({0}), count, op.integers({1})},
           {op.output(i)});
  }
}

void class_suppression(Lowering& op) {
  const int decay = op.integer(5);
  require(decay >= 0 && decay <= 2, "suppression kernel {} does not exist", decay);
  op.emit(ops::ClassSuppression{.decay = static_cast<ops::ClassSuppression::Decay>(decay),
                                .overlap_limit = op.real(6),
                                .sigma = op.real(7),
                                .score_limit = op.real(3),
                                .decayed_limit = op.real(8),
                                .most_kept = op.integer(4)},
          op.inputs(0, 3));
}

// The primitive keeps a score or an overlap that equals its threshold; NNAPI drops both.
ops::DetectionPostProcess detection_of(const Lowering& op, int classes) {
  const bool per_class = op.flag(7);
  return {.classes = classes,
          .max_detections = op.integer(8),
          .classes_per_detection = per_class ? 1 : std::min(op.integer(9), classes),
          .per_class = per_class,
          .detections_per_class = op.integer(10),
          .score_threshold = std::nextafter(op.real(11), INFINITY),
          .overlap_threshold = std::min(std::nextafter(op.real(12), 0.0F), 1.0F),
          .scales = {op.real(3), op.real(4), op.real(5), op.real(6)}};
}

// The scores, boxes, classes and count of one image.
std::array<ValueId, 4> detect(Lowering& op, const ops::DetectionPostProcess& detection, int image) {
  const auto own_part = [&](size_t input) {
    return op.compute(ops::Slice{},
                      {op.input(input), op.integers({image, 0, 0}), op.integers({1, -1, -1})},
                      kFloat);
  };
  Lowering::Inputs inputs{own_part(1), own_part(0), op.input(2)};
  if (!detection.per_class) inputs.push_back(ops::best_scores(op, inputs[1], detection.classes));
  std::vector<ValueId> found(4);
  for (ValueId& id : found) id = op.graph().add_value(kFloat);
  op.add(detection, std::move(inputs), found);

  const auto whole = [&](ValueId id) { return op.compute(ops::Cast{}, {id}, kIndex); };
  const ValueId count =
      op.compute(ops::Binary{B::mul},
                 {whole(found[3]), op.integers({detection.classes_per_detection})}, kIndex);
  ValueId classes = whole(found[1]);
  if (op.flag(13)) {  // The background is class 0, but unused places stay zero.
    const ValueId places = op.compute(
        ops::Progression{},
        {op.integers({0}), op.integers({1}), ops::dimensions(op, classes, 1, 2)}, kIndex);
    const ValueId used = op.compute(ops::Binary{B::less}, {places, count}, {DType::boolean});
    classes = op.compute(ops::Binary{B::add}, {classes, whole(used)}, kIndex);
  }
  return {found[2], found[0], classes, count};
}

void detection_postprocessing(Lowering& op) {
  constexpr uint32_t kMostImages = 4096;  // Each has its own nodes.
  const Dimensions scores = op.dimensions(0);
  require_supported(
      scores.size() == 3 && scores[0] > 0 && scores[0] <= kMostImages && scores[2] > 0,
      "the scores must be declared with their classes and at most {} images", kMostImages);
  const ops::DetectionPostProcess detection = detection_of(op, static_cast<int>(scores[2]) - 1);
  std::array<Lowering::Inputs, 4> parts;
  for (int image = 0; image < static_cast<int>(scores[0]); ++image) {
    const std::array<ValueId, 4> results = detect(op, detection, image);
    for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(results[i]);
  }
  // There are places for more classes than exist, if they are asked for.
  const int64_t spare = detection.per_class ? 0
                                            : int64_t{detection.max_detections} *
                                                  (op.integer(9) - detection.classes_per_detection);
  require(spare <= INT32_MAX, "it asks for too many detections");
  for (const size_t i : {0, 1, 2}) {
    const int64_t rank = i == 1 ? 3 : 2;
    std::vector<int32_t> borders(2 * rank);
    borders[3] = static_cast<int32_t>(spare);
    const ValueId all = op.compute(ops::Concat{}, parts[i], op.type(op.output(i)));
    const ValueId paddings = op.integers(borders);
    op.graph().values[paddings].shape = {rank, 2};
    op.add(ops::Pad{}, {all, paddings, op.zero_like(all)}, {op.output(i)});
  }
  op.add(ops::Concat{}, parts[3], {op.output(3)});
}

}  // namespace

std::vector<Rule> detection_rules() {
  return {
      {41, "AXIS_ALIGNED_BBOX_TRANSFORM", "FH: TTIT>T QS: ATIA>A", box_transform},
      {44, "BOX_WITH_NMS_LIMIT", "FHQS: TRIsiisss>TRII", class_suppression},
      {47, "DETECTION_POSTPROCESSING", "FH: TTTs4biiissb>TTII", detection_postprocessing},
      {52, "GENERATE_PROPOSALS", "FHQS: TTNRssiissb>TRI", proposals},
      {56, "HEATMAP_MAX_KEYPOINT", "FHQS: TRb>TR", heatmap_peaks},
      {81, "ROI_ALIGN", "FHQS: TRIiissiib>T", roi_align},
      {82, "ROI_POOLING", "FHQS: TRIiissb>T", roi_pooling},
  };
}

}  // namespace veery::nnapi
