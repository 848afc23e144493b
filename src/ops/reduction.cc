#include "ops/reduction.h"

#include <cmath>

#include "ops/broadcast.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/total.h"

namespace veery::ops {
namespace {

using Kind = Reduce::Kind;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

Shape reduced(const Shape& input, uint32_t mask, bool keep_dims) {
  Shape output;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool gone = ((mask >> axis) & 1U) != 0;
    if (!gone || keep_dims) output.push_back(gone ? 1 : input[axis]);
  }
  return output;
}

// Combines term(i) of each input element into its output. `Wrapping` is T, but unsigned for
// integers. Booleans are the integers 0 and 1.
template <class T, class Wrapping, class Term>
std::vector<T> combine(Kind kind, const Shape& input, const Shape& kept, T lowest, T highest,
                       const Term& term) {
  const bool largest = kind == Kind::max || kind == Kind::any;
  const bool smallest = kind == Kind::min || kind == Kind::all;
  const T start = largest ? lowest : (smallest ? highest : static_cast<T>(kind == Kind::product));
  std::vector<T> results(kept.element_count(), start);
  BroadcastCursor cursor(kept, input);
  for (int64_t i = 0, count = input.element_count(); i < count; ++i) {
    T& result = results[cursor.next()];
    if (largest || smallest) {
      result = largest ? std::max(result, term(i)) : std::min(result, term(i));
    } else {
      const auto a = static_cast<Wrapping>(result);
      const auto b = static_cast<Wrapping>(term(i));
      result = static_cast<T>(kind == Kind::product ? a * b : a + b);
    }
  }
  return results;
}

int extreme_axis(const Operands& operands) {
  return resolve_axis(integers(operands.in(1), 1, "the axis")[0], operands.in(0).shape.rank());
}

}  // namespace

uint32_t Reduce::axis_mask(const Operands& operands) {
  const int rank = operands.in(0).shape.rank();
  if (rank == 0) return 0;
  uint32_t mask = 0;
  for (const int64_t axis : integers(operands.in(1))) mask |= 1U << resolve_axis(axis, rank);
  return mask;
}

void Reduce::check(const Operands& operands) const {
  require_counts(operands, 2);
  require_indices(operands, kShapeOperands);
  const TensorView& input = operands.in(0);
  const TensorView& output = operands.out();
  const bool numbers = is_number(input) && is_number(output) && is_real(input) == is_real(output);
  const bool logical = kind == Kind::any || kind == Kind::all;
  require_types(operands, input.dtype() == output.dtype() &&
                              (logical ? input.dtype() == DType::boolean : numbers));
}

void Reduce::infer(const Operands& operands) const {
  operands.out().shape = reduced(operands.in(0).shape, axis_mask(operands), keep_dims);
}

void Reduce::evaluate(const Operands& operands) const {
  const TensorView& from = operands.in(0);
  const Shape kept = reduced(from.shape, axis_mask(operands), true);
  const int64_t count = kept.element_count();
  if (count == 0) return;
  const int64_t divisor = kind == Kind::mean ? from.element_count() / count : 1;
  const Elements input(from);
  const Elements output(operands.out());
  if (!is_real(from)) {
    const auto [lowest, highest] = range_of(from.dtype());
    const auto results = combine<int64_t, uint64_t>(kind, from.shape, kept, lowest, highest,
                                                    [&](int64_t i) { return input.integer(i); });
    for (int64_t i = 0; i < count; ++i) {
      output.set_integer(i, results[i] / std::max<int64_t>(divisor, 1));
    }
    return;
  }
  const bool adds = kind == Kind::sum || kind == Kind::mean;
  const Totals totals(from);
  const auto results =
      combine<double, double>(kind, from.shape, kept, -kInfinity, kInfinity,
                              [&](int64_t i) { return adds ? totals.term(i) : input.real(i); });
  for (int64_t i = 0; i < count; ++i) {
    output.set_real(i, adds ? totals.average(results[i], divisor) : results[i]);
  }
}

void ArgExtreme::check(const Operands& operands) const {
  require_counts(operands, 2);
  require_indices(operands, kShapeOperands);
  require_types(operands, is_index(operands.out()) && (is_number(operands.in(0)) ||
                                                       operands.in(0).dtype() == DType::boolean));
}

void ArgExtreme::infer(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  const int axis = extreme_axis(operands);
  operands.out().shape = reduced(input, 1U << axis, false);
  require(input[axis] > 0 || operands.out().element_count() == 0, "axis {} of shape {} is empty",
          axis, input);
}

void ArgExtreme::evaluate(const Operands& operands) const {
  const Shape& shape = operands.in(0).shape;
  const int axis = extreme_axis(operands);
  const int64_t inner = shape.product(axis + 1, shape.rank());
  const bool floats = is_float(operands.in(0).dtype());
  const Elements input(operands.in(0));
  const Elements output(operands.out());
  // Scales are positive, so stored values have the order of real ones.
  const auto less = [&](int64_t a, int64_t b) {
    return floats ? input.stored(a) < input.stored(b) : input.integer(a) < input.integer(b);
  };
  for (int64_t i = 0, count = operands.out().element_count(); i < count; ++i) {
    const int64_t first = i / inner * shape[axis] * inner + i % inner;
    int64_t best = first;
    for (int64_t at = first + inner; at < first + shape[axis] * inner; at += inner) {
      if (largest ? less(best, at) : less(at, best)) best = at;
    }
    output.set_integer(i, (best - first) / inner);
  }
}

void Softmax::check(const Operands& operands) const {
  require_counts(operands, 1);
  require(std::isfinite(beta), "beta is {}", beta);
  const TensorView& input = operands.in(0);
  const TensorView& output = operands.out();
  require_types(operands, is_real(input) && is_real(output) &&
                              (input.dtype() == output.dtype() ||
                               (input.type->quantized() && output.type->quantized())));
}

void Softmax::infer(const Operands& operands) const {
  require(operands.in(0).shape.rank() > 0, "the input is a scalar");
  operands.out().shape = operands.in(0).shape;
}

void Softmax::evaluate(const Operands& operands) const {
  const Shape& shape = operands.in(0).shape;
  if (shape.element_count() == 0) return;
  const Elements input(operands.in(0));
  const Elements output(operands.out());
  std::vector<double> row(shape[shape.rank() - 1]);
  for (int64_t first = 0; first < shape.element_count(); first += std::ssize(row)) {
    for (int64_t i = 0; i < std::ssize(row); ++i) row[i] = beta * input.real(first + i);
    const double largest = std::ranges::max(row);
    double sum = 0;
    for (const double value : row) sum += std::exp(value - largest);
    for (int64_t i = 0; i < std::ssize(row); ++i) {
      const double shifted = row[i] - largest;
      output.set_real(first + i, log ? shifted - std::log(sum) : std::exp(shifted) / sum);
    }
  }
}

}  // namespace veery::ops
