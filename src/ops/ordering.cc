#include "ops/ordering.h"

#include <cmath>
#include <map>

#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/native.h"

namespace veery::ops {
namespace {

// One row, behind function pointers so that the heap's code exists once for each index type.
struct Ranking {
  const void* row;
  bool (*precedes)(const void* row, int64_t a, int64_t b);
  // The first position in [from, end) that precedes the earlier position `worst`, or else `end`.
  int64_t (*find_better)(const void* row, int64_t from, int64_t end, int64_t worst);

  bool operator()(int64_t a, int64_t b) const { return precedes(row, a, b); }
};

template <class T>
bool is_better(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(b)) return !std::isnan(a);
  }
  return a > b;
}

template <class T>
Ranking ranking_of(T /*type*/) {
  return {nullptr,
          [](const void* row, int64_t a, int64_t b) {
            const auto* values = static_cast<const T*>(row);
            return a < b ? !is_better(values[b], values[a]) : is_better(values[a], values[b]);
          },
          [](const void* row, int64_t from, int64_t end, int64_t worst) {
            const auto* values = static_cast<const T*>(row);
            while (from < end && !is_better(values[from], values[worst])) ++from;
            return from;
          }};
}

// The output's positions double as the heap of the best so far, with the worst on top.
template <class Index>
void select_rows(const Operands& operands, int64_t length, int64_t k) {
  const TensorView& input = operands.in(0);
  const auto size = static_cast<int64_t>(size_of(input.dtype()));
  Ranking ranking = with_native_type(input.dtype(), [](auto type) { return ranking_of(type); });
  std::byte* to = operands.out(0).bytes();
  for (int64_t row = 0, rows = input.element_count() / length; row < rows; ++row) {
    const std::byte* values = input.bytes() + row * length * size;
    ranking.row = values;
    const std::span best = operands.out(1).as<Index>().subspan(row * k, k);
    for (int64_t at = 0; at < k; ++at) best[at] = static_cast<Index>(at);
    std::make_heap(best.begin(), best.end(), ranking);
    for (int64_t at = k; (at = ranking.find_better(values, at, length, best[0])) < length; ++at) {
      std::pop_heap(best.begin(), best.end(), ranking);
      best.back() = static_cast<Index>(at);
      std::push_heap(best.begin(), best.end(), ranking);
    }
    std::sort_heap(best.begin(), best.end(), ranking);
    for (const Index at : best) to = std::copy_n(values + at * size, size, to);
  }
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
  const auto select = positions.dtype() == DType::int32   ? select_rows<int32_t>
                      : positions.dtype() == DType::int16 ? select_rows<int16_t>
                                                          : select_rows<int64_t>;
  select(operands, operands.in(0).shape[last], positions.shape[last]);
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
  for (int64_t i = 0; i < input.shape[0]; ++i) {
    std::pair<double, int64_t> key{values.stored(i), floats ? -1 : values.integer(i)};
    if (std::isnan(key.first)) key = {0, i};  // It equals nothing.
    const auto [entry, is_new] = seen.try_emplace(key, firsts.size());
    if (is_new) firsts.push_back(i);
    positions.set_integer(i, entry->second);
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
