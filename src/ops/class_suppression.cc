#include "ops/class_suppression.h"

#include <cmath>

#include "graph/checkpoint.h"
#include "graph/memory_budget.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/suppression.h"

namespace veery::ops {
namespace {

struct Candidate {
  float score = 0;
  Corners corners{};
  int32_t label = 0;
  int32_t image = 0;
};

float factor(const ClassSuppression& op, float shared) {
  using enum ClassSuppression::Decay;
  if (op.decay == gaussian) return std::exp(-shared * shared / op.sigma);
  return shared < op.overlap_limit ? 1 : (op.decay == linear ? 1 - shared : 0);
}

void suppress(const ClassSuppression& op, std::vector<Candidate> left,
              std::vector<Candidate>& kept) {
  for (int64_t taken = 0; !left.empty() && taken != op.most_kept; ++taken) {
    checkpoint(static_cast<double>(left.size()));
    const auto place = std::ranges::max_element(left, {}, &Candidate::score);
    const Candidate best = kept.emplace_back(*place);
    left.erase(place);
    for (Candidate& other : left) other.score *= factor(op, overlap(best.corners, other.corners));
    std::erase_if(left, [&](const Candidate& other) { return !(other.score >= op.decayed_limit); });
  }
}

void write(std::span<const Candidate> kept, Host& host) {
  const int64_t count = std::ssize(kept);
  const Elements scores(host.allocate_output(0, {count}));
  const Elements boxes(host.allocate_output(1, {count, 4}));
  for (int64_t i = 0; i < count; ++i) {
    scores.set_real(i, kept[i].score);
    for (int corner = 0; corner < 4; ++corner)
      boxes.set_real(4 * i + corner, kept[i].corners[corner]);
  }
  std::ranges::transform(kept, host.allocate_output(2, {count}).as<int32_t>().begin(),
                         &Candidate::label);
  std::ranges::transform(kept, host.allocate_output(3, {count}).as<int32_t>().begin(),
                         &Candidate::image);
}

}  // namespace

void ClassSuppression::check(const Operands& operands) const {
  require_counts(operands, 3, 0, 4);
  require_types(operands, is_real(operands.in(0)) && is_real(operands.in(1)) &&
                              is_real(operands.out(0)) && is_real(operands.out(1)) &&
                              operands.in(2).dtype() == DType::int32 &&
                              operands.out(2).dtype() == DType::int32 &&
                              operands.out(3).dtype() == DType::int32);
}

void ClassSuppression::evaluate(const Operands& operands, Host& host) const {
  require_rank(operands.in(0), 2, "the scores");
  const int64_t count = operands.in(0).shape[0];
  const int64_t classes = operands.in(0).shape[1];
  require(classes > 1, "there is no class beside the background");
  require(operands.in(1).shape == Shape{count, 4 * classes} && operands.in(2).shape == Shape{count},
          "boxes of shape {} and images of shape {} do not fit scores of shape {}",
          operands.in(1).shape, operands.in(2).shape, operands.in(0).shape);
  MemoryBudget::require_room(count * classes * (5 * sizeof(float) + 2 * sizeof(Candidate)));
  const std::vector<float> scores = real_values(operands.in(0));
  const std::vector<float> boxes = real_values(operands.in(1));
  const std::span images = operands.in(2).as<const int32_t>();

  std::vector<Candidate> all;
  for (int64_t first = 0, last = 0; first < count; first = last) {
    while (last < count && images[last] == images[first]) ++last;
    std::vector<Candidate> kept;
    for (int32_t label = 1; label < classes; ++label) {
      std::vector<Candidate> candidates;
      for (int64_t at = first * classes + label; at < last * classes; at += classes) {
        if (!(scores[at] > score_limit)) continue;
        Candidate& added = candidates.emplace_back(Candidate{scores[at], {}, label, images[first]});
        std::copy_n(&boxes[4 * at], 4, added.corners.begin());
      }
      suppress(*this, std::move(candidates), kept);
    }
    std::ranges::stable_sort(kept, std::greater{}, &Candidate::score);
    if (most_kept >= 0 && std::ssize(kept) > most_kept) kept.resize(most_kept);
    std::ranges::stable_sort(kept, {}, &Candidate::label);
    all.insert(all.end(), kept.begin(), kept.end());
  }
  write(all, host);
}

}  // namespace veery::ops
