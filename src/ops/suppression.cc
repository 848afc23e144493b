#include "ops/suppression.h"

#include <cmath>

#include "graph/checkpoint.h"
#include "ops/checks.h"

namespace veery::ops {
namespace {

enum Input : uint8_t { kBoxes, kScores, kMost, kOverlapLimit, kScoreLimit, kSigma };

struct Candidate {
  float score = 0;
  int32_t box = 0;
  int32_t compared = 0;  // With this many of the kept boxes.

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && box > other.box);
  }
};

float scalar(const Operands& operands, Input input) {
  return operands.has(input) ? operands.in(input).as<const float>()[0] : 0;
}

Corners corners_of(const Operands& operands, int64_t box) {
  const std::span given = operands.in(kBoxes).as<const float>().subspan(4 * box, 4);
  return {std::min(given[0], given[2]), std::min(given[1], given[3]), std::max(given[0], given[2]),
          std::max(given[1], given[3])};
}

std::vector<Candidate> select(const Operands& operands, int64_t most) {
  const float overlap_limit = scalar(operands, kOverlapLimit);
  const float score_limit = scalar(operands, kScoreLimit);
  const float sigma = scalar(operands, kSigma);
  if (sigma < 0) fail(ErrorKind::invalid_argument, "sigma cannot be {}", sigma);
  const std::span scores = operands.in(kScores).as<const float>();
  std::vector<Candidate> heap;
  for (int32_t box = 0; box < std::ssize(scores); ++box) {
    if (scores[box] > score_limit) heap.push_back({scores[box], box});
  }
  std::make_heap(heap.begin(), heap.end());

  std::vector<Candidate> kept;
  std::vector<Corners> kept_corners;
  while (std::ssize(kept) < most && !heap.empty()) {
    std::pop_heap(heap.begin(), heap.end());
    const Candidate best = heap.back();
    heap.pop_back();
    const Corners corners = corners_of(operands, best.box);
    checkpoint(static_cast<double>(std::ssize(kept) - best.compared));
    float score = best.score;
    for (auto other = std::ssize(kept); other-- > best.compared && score > score_limit;) {
      const float shared = overlap(corners, kept_corners[other]);
      if (sigma > 0) score *= std::exp(-0.5F / sigma * shared * shared);
      if (shared >= overlap_limit) score = score_limit;
    }
    if (score == best.score) {
      kept.push_back(best);
      kept_corners.push_back(corners);
    } else if (score > score_limit) {
      heap.push_back({score, best.box, static_cast<int32_t>(kept.size())});
      std::push_heap(heap.begin(), heap.end());
    }
  }
  return kept;
}

}  // namespace

float overlap(const Corners& a, const Corners& b) {
  const float area_a = (a[2] - a[0]) * (a[3] - a[1]);
  const float area_b = (b[2] - b[0]) * (b[3] - b[1]);
  if (area_a <= 0 || area_b <= 0) return 0;
  const float height = std::max(std::min(a[2], b[2]) - std::max(a[0], b[0]), 0.0F);
  const float width = std::max(std::min(a[3], b[3]) - std::max(a[1], b[1]), 0.0F);
  return height * width / (area_a + area_b - height * width);
}

void NonMaxSuppression::check(const Operands& operands) const {
  const bool soft = operands.inputs.size() > kSigma;
  require_counts(operands, soft ? 6 : 5, 0, soft ? 3 : 2);
  for (size_t i = 0; i < operands.inputs.size(); ++i) {
    require_types(operands, operands.in(i).dtype() == (i == kMost ? DType::int32 : DType::float32));
  }
  for (size_t i = 0; i < operands.outputs.size(); ++i) {
    require_types(operands,
                  operands.out(i).dtype() == (soft && i == 1 ? DType::float32 : DType::int32));
  }
}

void NonMaxSuppression::infer(const Operands& operands) const {
  require_rank(operands.in(kScores), 1, "the scores");
  const Shape boxes{operands.in(kScores).shape[0], 4};
  require(operands.in(kBoxes).shape == boxes, "the boxes must have shape {}, not {}", boxes,
          operands.in(kBoxes).shape);
  for (size_t i = kMost; i < operands.inputs.size(); ++i) {
    require(operands.in(i).element_count() == 1, "input {} must be one number", i);
  }
  for (TensorView& output : operands.outputs) output.shape = {integers(operands.in(kMost))[0]};
  operands.outputs.back().shape = {};
}

void NonMaxSuppression::evaluate(const Operands& operands) const {
  const std::span indices = operands.out().as<int32_t>();
  const std::vector<Candidate> kept = select(operands, std::ssize(indices));
  std::fill(std::ranges::transform(kept, indices.begin(), &Candidate::box).out, indices.end(), 0);
  operands.outputs.back().as<int32_t>()[0] = static_cast<int32_t>(kept.size());
  if (!operands.has(kSigma)) return;
  const std::span scores = operands.out(1).as<float>();
  std::fill(std::ranges::transform(kept, scores.begin(), &Candidate::score).out, scores.end(), 0);
}

}  // namespace veery::ops
