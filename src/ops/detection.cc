#include "ops/detection.h"

#include <cmath>
#include <optional>

#include "graph/checkpoint.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/suppression.h"

namespace veery::ops {
namespace {

struct Detection {
  int64_t box = 0;
  float score = 0;
  int64_t label = 0;
  Corners corners{};
};

// Gives the boxes that reach a threshold by falling score, and the first of equals first. Few are
// ever asked for, so it keeps the best score of each block instead of sorting.
class Ranking {
 public:
  Ranking(std::span<const float> scores, float threshold)
      : scores_(round_up(std::ssize(scores), kBlock), kTaken),
        best_(scores_.size() / kBlock),
        threshold_(std::max(threshold, std::numeric_limits<float>::lowest())) {
    std::ranges::copy(scores, scores_.begin());
    for (int64_t block = 0; block < std::ssize(best_); ++block) refresh(block);
  }

  std::optional<Detection> next() {
    checkpoint(static_cast<double>(best_.size()));
    const auto best = std::ranges::max_element(best_);
    if (best == best_.end() || *best < threshold_) return std::nullopt;
    const int64_t block = best - best_.begin();
    const auto place = std::find(scores_.begin() + block * kBlock, scores_.end(), *best);
    const Detection found{.box = place - scores_.begin(), .score = *place};
    *place = kTaken;
    refresh(block);
    return found;
  }

 private:
  static constexpr int64_t kBlock = 64;
  static constexpr float kTaken = -std::numeric_limits<float>::infinity();

  // NaN never wins. Four running maxima make a vector.
  void refresh(int64_t block) {
    std::array<float, 4> lanes{kTaken, kTaken, kTaken, kTaken};
    const float* scores = &scores_[block * kBlock];
    for (int64_t i = 0; i < kBlock; i += 4) {
      for (int lane = 0; lane < 4; ++lane) {
        lanes[lane] = scores[i + lane] > lanes[lane] ? scores[i + lane] : lanes[lane];
      }
    }
    best_[block] = std::ranges::max(lanes);
  }

  std::vector<float> scores_;
  std::vector<float> best_;
  float threshold_;
};

// The `count` best by score, and among equals the earliest.
void keep_best(std::vector<Detection>& detections, int64_t count) {
  std::ranges::stable_sort(detections, std::greater{}, &Detection::score);
  detections.resize(std::min(count, std::ssize(detections)));
}

class Detector {
 public:
  Detector(const DetectionPostProcess& op, const Operands& operands)
      : op_(op),
        operands_(operands),
        encodings_(operands.in(0)),
        scores_(operands.in(1)),
        anchors_(operands.in(2)) {}

  // Both return the number of boxes found.
  int64_t detect_among_all() const {
    std::vector<Detection> kept = suppress(operands_.in(3).as<const float>(), op_.max_detections);
    std::vector<float> scores(kept.empty() ? 0 : op_.classes);
    for (int64_t i = 0; i < std::ssize(kept); ++i) {
      // Stored values have the order of real ones, and are quicker to read.
      const int64_t first = first_score(kept[i].box);
      for (int label = 0; label < op_.classes; ++label) {
        scores[label] = static_cast<float>(scores_.stored(first + label));
      }
      Ranking labels(scores, -std::numeric_limits<float>::infinity());
      for (int place = 0; place < op_.classes_per_detection; ++place) {
        const std::optional<Detection> label = labels.next();
        if (!label) break;
        write(i * op_.classes_per_detection + place,
              {kept[i].box, score(kept[i].box, label->box), label->box, kept[i].corners});
      }
    }
    return std::ssize(kept);
  }

  int64_t detect_per_class() const {
    std::vector<Detection> kept;
    std::vector<float> scores(operands_.in(1).shape[1]);
    for (int label = 0; label < op_.classes && !scores.empty(); ++label) {
      for (int64_t box = 0; box < std::ssize(scores); ++box) scores[box] = score(box, label);
      for (Detection& detection : suppress(scores, op_.detections_per_class)) {
        detection.label = label;
        kept.push_back(detection);
      }
      checkpoint(static_cast<double>(kept.size()));
      keep_best(kept, op_.max_detections);
    }
    for (int64_t i = 0; i < std::ssize(kept); ++i) write(i, kept[i]);
    return std::ssize(kept);
  }

 private:
  int64_t first_score(int64_t box) const {
    return (box + 1) * operands_.in(1).shape[2] - op_.classes;
  }
  float score(int64_t box, int64_t label) const {
    return static_cast<float>(scores_.real(first_score(box) + label));
  }

  Corners decode(int64_t box) const {
    const auto encoded = [&](int i) {
      return encodings_.real(box * operands_.in(0).shape[2] + i) / op_.scales[i];
    };
    Corners corners{};
    for (const int axis : {0, 1}) {
      const double size = anchors_.real(box * 4 + 2 + axis);
      const auto center = static_cast<float>(encoded(axis) * size + anchors_.real(box * 4 + axis));
      const auto half = static_cast<float>(0.5 * std::exp(encoded(2 + axis)) * size);
      corners[axis] = center - half;
      corners[2 + axis] = center + half;
    }
    return corners;
  }

  std::vector<Detection> suppress(std::span<const float> scores, int64_t limit) const {
    Ranking ranking(scores, op_.score_threshold);
    std::vector<Detection> kept;
    while (std::ssize(kept) < limit) {
      std::optional<Detection> candidate = ranking.next();
      if (!candidate) break;
      checkpoint(static_cast<double>(kept.size()));
      candidate->corners = decode(candidate->box);
      const auto hides = [&](const Detection& better) {
        return overlap(better.corners, candidate->corners) > op_.overlap_threshold;
      };
      if (std::ranges::none_of(kept, hides)) kept.push_back(*candidate);
    }
    return kept;
  }

  void write(int64_t place, const Detection& detection) const {
    std::ranges::copy(detection.corners, &operands_.out(0).as<float>()[place * 4]);
    operands_.out(1).as<float>()[place] = static_cast<float>(detection.label);
    operands_.out(2).as<float>()[place] = detection.score;
  }

  const DetectionPostProcess& op_;
  const Operands& operands_;
  Elements encodings_;
  Elements scores_;
  Elements anchors_;
};

}  // namespace

void DetectionPostProcess::check(const Operands& operands) const {
  require_counts(operands, per_class ? 3 : 4, 0, 4);
  require(classes > 0 && max_detections >= 0 && classes_per_detection > 0 &&
              (!per_class || detections_per_class > 0),
          "the numbers of classes and detections must be positive");
  require(overlap_threshold > 0 && overlap_threshold <= 1,
          "the overlap threshold {} is outside (0, 1]", overlap_threshold);
  require(!std::isnan(score_threshold), "the score threshold is not a number");
  const auto is_float32 = [](const TensorView& tensor) { return tensor.dtype() == DType::float32; };
  require_types(operands, std::ranges::all_of(operands.inputs, is_real) &&
                              std::ranges::all_of(operands.outputs, is_float32) &&
                              (per_class || is_float32(operands.in(3))));
}

void DetectionPostProcess::infer(const Operands& operands) const {
  const Shape& encodings = operands.in(0).shape;
  const Shape& scores = operands.in(1).shape;
  const Shape& anchors = operands.in(2).shape;
  require(encodings.rank() == 3 && encodings[0] == 1 && encodings[2] >= 4,
          "the boxes must have shape [1, boxes, 4], not {}", encodings);
  const int64_t boxes = encodings[1];
  require(scores == Shape{1, boxes, classes} || scores == Shape{1, boxes, int64_t{classes} + 1},
          "scores of shape {} do not fit {} boxes and {} classes", scores, boxes, classes);
  require(anchors == Shape{boxes, 4}, "anchors of shape {} do not fit {} boxes", anchors, boxes);
  require(per_class || operands.in(3).shape == Shape{1, boxes}, "each box needs one best score");
  const int64_t places = int64_t{max_detections} * classes_per_detection;
  operands.out(0).shape = {1, places, 4};
  operands.out(1).shape = {1, places};
  operands.out(2).shape = {1, places};
  operands.out(3).shape = {1};
}

void DetectionPostProcess::evaluate(const Operands& operands) const {
  for (const TensorView& output : operands.outputs) std::ranges::fill(output.as<float>(), 0.0F);
  const Detector detector(*this, operands);
  const int64_t found = per_class ? detector.detect_per_class() : detector.detect_among_all();
  operands.out(3).as<float>()[0] = static_cast<float>(found);
}

}  // namespace veery::ops
