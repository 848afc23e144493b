// Rules for the operators that end detectors.
#include "frontends/tflite/lowering.h"
#include "frontends/tflite/named_numbers.h"
#include "ops/compositions.h"
#include "ops/detection.h"
#include "ops/suppression.h"

namespace veery::tflite {
namespace {

void detection_post_process(Lowering& op) {
  const NamedNumbers options(op.custom_options());
  const ops::DetectionPostProcess detection{
      .classes = options.integer("num_classes"),
      .max_detections = options.integer("max_detections"),
      .classes_per_detection = options.integer("max_classes_per_detection"),
      .per_class = options.integer("use_regular_nms", 0) != 0,
      .detections_per_class = options.integer("detections_per_class", 100),
      .score_threshold = options.real("nms_score_threshold", 0),
      .overlap_threshold = options.real("nms_iou_threshold"),
      .scales = {options.real("y_scale"), options.real("x_scale"), options.real("h_scale"),
                 options.real("w_scale")}};
  Lowering::Inputs inputs{op.input(0), op.input(1), op.input(2)};
  if (!detection.per_class) inputs.push_back(best_scores(op, op.input(1), detection.classes));
  op.emit(detection, std::move(inputs));
}

}  // namespace

std::vector<Rule> detection_rules() {
  constexpr Lower kSuppress = [](Lowering& op) { op.emit(ops::NonMaxSuppression{}); };
  return {
      {Code::CUSTOM, detection_post_process, "TFLite_Detection_PostProcess"},
      {Code::NON_MAX_SUPPRESSION_V4, kSuppress},
      {Code::NON_MAX_SUPPRESSION_V5, kSuppress},
  };
}

}  // namespace veery::tflite
