#include "ops/ordering.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "graph/memory_budget.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/native.h"

namespace veery::ops {
namespace {

// Orders as the value does. NaN is below everything.
template <class T>
int64_t rank_of(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<int64_t>(static_cast<double>(value));
    return std::isnan(value) ? INT64_MIN : (bits < 0 ? -(bits & INT64_MAX) : bits);
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    return static_cast<int64_t>(value ^ (uint64_t{1} << 63));
  } else {
    return static_cast<int64_t>(value);
  }
}

// The rank above the negated position, so that one comparison also breaks ties.
using Candidate = __int128_t;
constexpr Candidate kRankUnit = Candidate{1} << 64;

void keep_best(std::vector<Candidate>& candidates, int64_t k) {
  std::nth_element(candidates.begin(), candidates.begin() + k - 1, candidates.end(),
                   std::greater{});
  candidates.resize(k);
}

// Whatever beats the k-th best so far is collected, and the collection is cut back now and then.
template <class T>
void select_row(std::span<const T> row, int64_t k, std::vector<Candidate>& best) {
  best.clear();
  int64_t threshold = 0;
  bool has_threshold = false;
  for (int64_t at = 0; at < std::ssize(row); ++at) {
    const int64_t rank = rank_of(row[at]);
    if (has_threshold && rank <= threshold) continue;
    best.push_back(rank * kRankUnit + (INT64_MAX - at));
    if (std::ssize(best) < 3 * k) continue;
    keep_best(best, k);
    threshold = static_cast<int64_t>(best.back() >> 64);
    has_threshold = true;
  }
  keep_best(best, k);
  std::sort(best.begin(), best.end(), std::greater{});
}

bool is_position(const TensorView& tensor) {
  return is_index(tensor) || tensor.dtype() == DType::int16;
}

}  // namespace

void TopK::check(const Operands& operands) const {
  require_counts(operands, 2, 0, 2);
  const DType dtype = operands.in(0).dtype();
  require_types(operands, is_native(dtype) && operands.out(0).dtype() == dtype &&
                              is_position(operands.in(1)) && is_position(operands.out(1)));
}

void TopK::infer(const Operands& operands) const {
  Shape shape = operands.in(0).shape;
  require(shape.rank() > 0, "the input is a scalar");
  const int64_t k = integers(operands.in(1), 1, "k")[0];
  int64_t& length = shape[shape.rank() - 1];
  require(k >= 0 && k <= length, "cannot take the top {} of {} elements", k, length);
  const DType positions = operands.out(1).dtype();
  require(length - 1 <= range_of(positions).highest, "{} cannot number {} elements", positions,
          length);
  length = k;
  operands.out(0).shape = operands.out(1).shape = shape;
}

void TopK::evaluate(const Operands& operands) const {
  const TensorView& positions = operands.out(1);
  if (positions.element_count() == 0) return;
  const int last = positions.shape.rank() - 1;
  const TensorView& input = operands.in(0);
  const int64_t length = input.shape[last];
  const size_t size = size_of(input.dtype());
  const Elements indices(positions);
  std::vector<Candidate> best;
  const int64_t most = std::min(length, 3 * positions.shape[last]);
  MemoryBudget::require_room(most * sizeof(Candidate));
  best.reserve(most);
  for (int64_t start = 0, written = 0; start < input.element_count(); start += length) {
    with_native_type(input.dtype(), [&]<class T>(T /*type*/) {
      select_row(input.as<const T>().subspan(start, length), positions.shape[last], best);
    });
    for (const Candidate candidate : best) {
      const int64_t at = INT64_MAX - static_cast<int64_t>(candidate);
      std::copy_n(input.bytes() + (start + at) * size, size,
                  operands.out(0).bytes() + written * size);
      indices.set_integer(written++, at);
    }
  }
}

void Unique::check(const Operands& operands) const {
  require_counts(operands, 1, 0, 2);
  require_types(operands, is_number(operands.in(0)) && is_index(operands.out(1)) &&
                              operands.out(0).dtype() == operands.in(0).dtype());
}

void Unique::evaluate(const Operands& operands, Host& host) const {
  const TensorView& input = operands.in(0);
  require_rank(input, 1, "the input");
  const bool floats = is_float(input.dtype());
  const Elements values(input);
  const Elements positions(host.allocate_output(1, input.shape));
  std::map<std::pair<double, int64_t>, int64_t> seen;
  std::vector<int64_t> firsts;
  constexpr size_t kBytesPerKey = 80;  // In both, with the tree's pointers.
  for (int64_t i = 0; i < input.shape[0]; ++i) {
    std::pair<double, int64_t> key{values.stored(i), floats ? -1 : values.integer(i)};
    if (std::isnan(key.first)) key = {0, i};  // It equals nothing.
    const auto [entry, is_new] = seen.try_emplace(key, firsts.size());
    positions.set_integer(i, entry->second);
    if (!is_new) continue;
    firsts.push_back(i);
    MemoryBudget::require_room(firsts.size() * kBytesPerKey);
  }
  const size_t size = size_of(input.dtype());
  std::byte* to = host.allocate_output(0, {std::ssize(firsts)}).bytes();
  for (const int64_t first : firsts) to = std::copy_n(input.bytes() + first * size, size, to);
}

void Bucketize::check(const Operands& operands) const {
  require_counts(operands, 1);
  require(std::ranges::is_sorted(boundaries) &&
              std::ranges::none_of(boundaries, [](float value) { return std::isnan(value); }),
          "the boundaries are not in order");
  require_types(operands, is_number(operands.in(0)) && operands.out().dtype() == DType::int32);
}

void Bucketize::infer(const Operands& operands) const {
  operands.out().shape = operands.in(0).shape;
}

void Bucketize::evaluate(const Operands& operands) const {
  const Elements input(operands.in(0));
  // Like TensorFlow, this compares an integer as a float32.
  const bool wide = operands.in(0).dtype() == DType::float64;
  int64_t at = 0;
  for (int32_t& bucket : operands.out().as<int32_t>()) {
    const double stored = input.stored(at++);
    const double value = wide ? stored : static_cast<float>(stored);
    bucket = static_cast<int32_t>(std::upper_bound(boundaries.begin(), boundaries.end(), value) -
                                  boundaries.begin());
  }
}

}  // namespace veery::ops
