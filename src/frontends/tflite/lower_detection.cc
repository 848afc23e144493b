// The rule for the custom operator that ends SSD detectors.
#include <flatbuffers/flexbuffers.h>

#include <optional>

#include "frontends/tflite/lowering.h"
#include "ops/detection.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/reduction.h"

namespace veery::tflite {
namespace {

// Custom options: a FlexBuffer that maps names to numbers.
class NamedNumbers {
 public:
  explicit NamedNumbers(std::span<const std::byte> options)
      : bytes_(Constant::copy_of(options)->load()) {
    std::vector<uint8_t> visited;  // Keeps the time linear where entries share their values.
    require(bytes_->size() <= kMaxBytes &&
                flexbuffers::VerifyBuffer(bytes_->as<uint8_t>(), bytes_->size(), &visited) &&
                root().IsMap(),
            "its options are damaged");
  }

  float real(const char* name, std::optional<double> otherwise = {}) const {
    return static_cast<float>(number(name, otherwise));
  }
  int integer(const char* name, std::optional<double> otherwise = {}) const {
    const double value = number(name, otherwise);
    require(value >= 0 && value <= INT32_MAX, "option {} cannot be {}", name, value);
    return static_cast<int>(value);
  }

 private:
  static constexpr size_t kMaxBytes = 1 << 16;

  flexbuffers::Reference root() const {
    return flexbuffers::GetRoot(bytes_->as<uint8_t>(), bytes_->size());
  }
  double number(const char* name, std::optional<double> otherwise) const {
    const flexbuffers::Reference value = root().AsMap()[name];
    if (value.IsNull() && otherwise) return *otherwise;
    require(value.IsNumeric() || value.IsBool(), "option {} must be a number", name);
    return value.AsDouble();
  }

  std::shared_ptr<const Buffer> bytes_;
};

ValueId best_scores(Lowering& op, int classes) {
  const ValueId scores = op.input(1);
  // scores[..., -classes:] leaves out the background, if it is there.
  const ValueId begin = op.integers({0, -classes});
  const ValueId of_classes =
      op.compute(ops::StridedSlice{.end_mask = 0b10, .ellipsis_mask = 0b01},
                 {scores, begin, begin, op.integers({1, 1})}, op.type(scores));
  const ValueId best = op.compute(ops::Reduce{ops::Reduce::Kind::max},
                                  {of_classes, op.integers({-1})}, op.type(scores));
  if (op.type(best).dtype == DType::float32) return best;
  return op.compute(ops::Unary{}, {best}, {DType::float32});
}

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
  if (!detection.per_class) inputs.push_back(best_scores(op, detection.classes));
  op.emit(detection, std::move(inputs));
}

}  // namespace

std::vector<Rule> detection_rules() {
  return {{Code::CUSTOM, detection_post_process, "TFLite_Detection_PostProcess"}};
}

}  // namespace veery::tflite
