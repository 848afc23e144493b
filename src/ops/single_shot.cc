#include "ops/single_shot.h"

#include <cmath>

#include "ops/checks.h"
#include "ops/greedy.h"

namespace veery::ops {
namespace {

bool all_positive(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return value > 0 && std::isfinite(value); });
}

// The height and width of each prior of a cell.
std::vector<std::array<float, 2>> prior_sizes(const PriorBoxes& op) {
  const auto same = [](float a, float b) { return std::abs(a - b) < 1e-6F; };
  std::vector<float> ratios{1};
  for (const float ratio : op.ratios) {
    if (std::ranges::any_of(ratios, [&](float known) { return same(known, ratio); })) continue;
    ratios.push_back(ratio);
    if (op.flip) ratios.push_back(1 / ratio);
  }
  std::vector<std::array<float, 2>> sizes;
  for (size_t i = 0; i < op.least_sizes.size(); ++i) {
    const float side = op.least_sizes[i];
    sizes.push_back({side, side});
    if (!op.most_sizes.empty()) {
      const float between = std::sqrt(side * op.most_sizes[i]);
      sizes.push_back({between, between});
    }
    for (const float ratio : std::span(ratios).subspan(1)) {
      sizes.push_back({side / std::sqrt(ratio), side * std::sqrt(ratio)});
    }
  }
  return sizes;
}

std::array<int64_t, 2> extent_of(const PriorBoxes& op, const TensorView& tensor) {
  const int height = op.channels_first ? 2 : 1;
  return {tensor.shape[height], tensor.shape[height + 1]};
}

struct Detection {
  int64_t label = 0;
  float score = 0;
  Box box{};
};

Box decode(const DetectionOutput& op, const float* location, const float* prior,
           const float* variances) {
  using Coding = DetectionOutput::Coding;
  Box box{};
  for (const int low : {0, 1}) {
    const int high = low + 2;
    const float first = op.variances_applied ? location[low] : location[low] * variances[low];
    const float second = op.variances_applied ? location[high] : location[high] * variances[high];
    const float unit = op.coding == Coding::corner ? 1 : prior[high] - prior[low];
    if (op.coding == Coding::center_size) {
      const float center = (prior[low] + prior[high]) / 2 + first * unit;
      const float half = std::exp(second) * unit / 2;
      box[low] = center - half;
      box[high] = center + half;
    } else {
      box[low] = prior[low] + first * unit;
      box[high] = prior[high] + second * unit;
    }
  }
  return box;
}

// A box is only ever hidden by better ones, so all classes are searched at once by falling score,
// and the search ends as soon as enough are kept.
std::vector<Detection> detect(const DetectionOutput& op, const Operands& operands, int64_t image) {
  const std::span priors = operands.in(2).as<const float>();
  const int64_t count = std::ssize(priors) / 8;
  if (count == 0) return {};
  const float* locations = &operands.in(0).as<const float>()[image * operands.in(0).shape[1]];
  const float* scores = &operands.in(1).as<const float>()[image * count * op.classes];
  ByScore order;
  for (int64_t label = 0; label < op.classes; ++label) {
    if (label == op.background) continue;
    order.add_above(op.score_limit, scores + label, op.classes, count, label * count);
  }

  struct Class {
    float overlap_limit;
    int64_t candidates = 0;
    KeptBoxes kept{0};
  };
  std::vector<Class> classes(op.classes, {op.overlap_limit});
  std::vector<Detection> found;
  while (!order.empty() && std::ssize(found) < op.most_kept) {
    const int64_t index = order.take();
    const int64_t label = index / count;
    const int64_t prior = index % count;
    Class& own = classes[label];
    if (++own.candidates > op.most_candidates && op.most_candidates >= 0) continue;
    const int64_t place = op.shared_locations ? prior : prior * op.classes + label;
    const Box box =
        decode(op, locations + 4 * place, &priors[4 * prior], &priors[4 * (count + prior)]);
    if (own.kept.hide(box, own.overlap_limit)) continue;
    own.kept.add(box);
    if (own.overlap_limit > 0.5F) own.overlap_limit *= op.eta;
    found.push_back({label, scores[prior * op.classes + label], box});
  }
  std::ranges::stable_sort(found, {}, &Detection::label);
  return found;
}

}  // namespace

void PriorBoxes::check(const Operands& operands) const {
  require_counts(operands, 2);
  require_types(operands, operands.out().dtype() == DType::float32);
  require(!least_sizes.empty() && all_positive(least_sizes) && all_positive(ratios),
          "it needs at least one size, and sizes and ratios must be positive");
  require(most_sizes.empty() || std::ranges::equal(least_sizes, most_sizes, std::less_equal{}),
          "each least size needs a most size that is no smaller");
  require((variances.size() == 1 || variances.size() == 4) && all_positive(variances),
          "it needs 1 or 4 positive variances");
  for (const float size : {image_size[0], image_size[1], steps[0], steps[1]}) {
    require(size >= 0, "an image size or a step cannot be {}", size);
  }
}

void PriorBoxes::infer(const Operands& operands) const {
  require_rank(operands.in(0), 4, "the feature map");
  require_rank(operands.in(1), 4, "the image");
  const auto [height, width] = extent_of(*this, operands.in(0));
  const Shape boxes{height, width, std::ssize(prior_sizes(*this)), 4};
  check_shape(boxes);
  operands.out().shape = {2, boxes.element_count()};
}

void PriorBoxes::evaluate(const Operands& operands) const {
  const std::array cells = extent_of(*this, operands.in(0));
  std::array image = image_size;
  std::array step = steps;
  for (const int axis : {0, 1}) {
    if (image_size[0] == 0 || image_size[1] == 0) {
      image[axis] = static_cast<float>(extent_of(*this, operands.in(1))[axis]);
    }
    if (steps[0] == 0 || steps[1] == 0) step[axis] = image[axis] / static_cast<float>(cells[axis]);
  }
  const std::vector sizes = prior_sizes(*this);
  const std::span output = operands.out().as<float>();
  size_t used = 0;
  for (int64_t cell = 0; cell < cells[0] * cells[1]; ++cell) {
    const std::array position{cell / cells[1], cell % cells[1]};
    for (const std::array<float, 2>& size : sizes) {
      for (const float side : {-0.5F, 0.5F}) {
        for (const int axis : {1, 0}) {
          const float center = (static_cast<float>(position[axis]) + offset) * step[axis];
          const float corner = (center + side * size[axis]) / image[axis];
          output[used++] = clip ? std::clamp(corner, 0.0F, 1.0F) : corner;
        }
      }
    }
  }
  for (size_t i = 0; i < used; ++i) output[used + i] = variances[i % variances.size()];
}

void DetectionOutput::check(const Operands& operands) const {
  require_counts(operands, 3);
  const auto is_float32 = [](const TensorView& tensor) { return tensor.dtype() == DType::float32; };
  require_types(operands,
                std::ranges::all_of(operands.inputs, is_float32) && is_float32(operands.out()));
  require(classes > 0 && most_kept > 0, "the numbers of classes and detections must be positive");
  require(overlap_limit >= 0, "the overlap threshold cannot be {}", overlap_limit);
  require(eta > 0 && eta <= 1, "eta {} is outside (0, 1]", eta);
  require(!std::isnan(score_limit), "the score threshold is not a number");
}

void DetectionOutput::infer(const Operands& operands) const {
  const Shape& priors = operands.in(2).shape;
  require(priors.rank() == 2 && priors[0] == 2 && priors[1] % 4 == 0,
          "the priors must have shape [2, 4 * priors], not {}", priors);
  require_rank(operands.in(0), 2, "the locations");
  const int64_t images = operands.in(0).shape[0];
  const Shape locations{images, priors[1] * (shared_locations ? 1 : classes)};
  const Shape confidences{images, priors[1] / 4 * classes};
  require(operands.in(0).shape == locations, "the locations must have shape {}, not {}", locations,
          operands.in(0).shape);
  require(operands.in(1).shape == confidences, "the confidences must have shape {}, not {}",
          confidences, operands.in(1).shape);
  operands.out().shape = {images * most_kept, 7};
}

void DetectionOutput::evaluate(const Operands& operands) const {
  const std::span output = operands.out().as<float>();
  auto next = output.begin();
  for (int64_t image = 0; image < operands.in(0).shape[0]; ++image) {
    for (const auto& [label, score, box] : detect(*this, operands, image)) {
      const std::array head{static_cast<float>(image), static_cast<float>(label), score};
      next = std::ranges::copy(box, std::ranges::copy(head, next).out).out;
    }
  }
  std::fill(next, output.end(), 0.0F);
  for (; next != output.end(); next += 7) *next = -1;
}

}  // namespace veery::ops
