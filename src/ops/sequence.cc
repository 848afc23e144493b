#include "ops/sequence.h"

#include <cmath>
#include <tuple>

#include "graph/checkpoint.h"
#include "ops/checks.h"
#include "ops/native.h"
#include "ops/positions.h"

namespace veery::ops {
namespace {

constexpr int kShortRadius = 16;  // Costs no more than any element is counted as.

template <class T>
T scalar(const TensorView& tensor) {
  return tensor.as<const T>()[0];
}

template <class T>
double length_of(T start, T limit, T delta) {
  if (!(delta > 0 && start <= limit) && !(delta < 0 && start >= limit)) {
    fail(ErrorKind::invalid_argument, "steps of {} do not lead from {} to {}", delta, start, limit);
  }
  if constexpr (std::is_floating_point_v<T>) {
    return std::ceil(std::abs((limit - start) / delta));
  } else {
    const uint64_t distance = static_cast<uint64_t>(std::max(start, limit)) -
                              static_cast<uint64_t>(std::min(start, limit));
    const uint64_t step = delta > 0 ? static_cast<uint64_t>(delta) : -static_cast<uint64_t>(delta);
    const uint64_t length = distance == 0 ? 0 : (distance - 1) / step + 1;
    return static_cast<double>(length);
  }
}

int summed_axis(const Operands& operands) {
  return resolve_axis(Indices(operands.in(1))[0], operands.in(0).shape.rank());
}

}  // namespace

void RangeLength::check(const Operands& operands) const {
  require_counts(operands, 3);
  const DType dtype = operands.in(0).dtype();
  require_types(operands, (dtype == DType::float32 || is_index(operands.in(0))) &&
                              operands.in(1).dtype() == dtype && operands.in(2).dtype() == dtype &&
                              operands.out().dtype() == DType::int32);
}

void RangeLength::infer(const Operands& operands) const {
  for (const TensorView& input : operands.inputs) require_scalar(input, "each input");
  operands.out().shape = {};
}

void RangeLength::evaluate(const Operands& operands) const {
  const auto [start, limit, delta] = std::tie(operands.in(0), operands.in(1), operands.in(2));
  const double length =
      start.dtype() == DType::float32
          ? length_of(scalar<float>(start), scalar<float>(limit), scalar<float>(delta))
          : length_of(Indices(start)[0], Indices(limit)[0], Indices(delta)[0]);
  if (!(length <= kMaxDimension)) {
    fail(ErrorKind::limit, "a range of {} values is past the limit of {}", length, kMaxDimension);
  }
  operands.out().as<int32_t>()[0] = static_cast<int32_t>(length);
}

void Progression::check(const Operands& operands) const {
  require_counts(operands, 3);
  require_indices(operands, kShapeOperands);
  const DType dtype = operands.out().dtype();
  require_types(operands, is_native(dtype) && operands.in(0).dtype() == dtype &&
                              operands.in(1).dtype() == dtype);
}

void Progression::infer(const Operands& operands) const {
  for (const TensorView& input : operands.inputs) require_scalar(input, "each input");
  operands.out().shape = {Indices(operands.in(2))[0]};
}

void Progression::evaluate(const Operands& operands) const {
  with_native_type(operands.out().dtype(), [&]<class T>(T) {
    auto next = static_cast<Wrapping<T>>(scalar<T>(operands.in(0)));
    const auto delta = static_cast<Wrapping<T>>(scalar<T>(operands.in(1)));
    for (T& value : operands.out().as<T>())
      value = static_cast<T>(std::exchange(next, next + delta));
  });
}

void CumulativeSum::check(const Operands& operands) const {
  require_counts(operands, 2);
  require_indices(operands, kShapeOperands);
  const TensorView& input = operands.in(0);
  require_types(operands, is_native(input.dtype()) && input.dtype() == operands.out().dtype() &&
                              (is_float(input.dtype()) || is_plain_integer(input)));
}

void CumulativeSum::infer(const Operands& operands) const {
  require_scalar(operands.in(1), "the axis");
  summed_axis(operands);
  operands.out().shape = operands.in(0).shape;
}

void CumulativeSum::evaluate(const Operands& operands) const {
  const Shape& shape = operands.in(0).shape;
  const int axis = summed_axis(operands);
  const int64_t inner = shape.product(axis + 1, shape.rank());
  const int64_t block = shape[axis] * inner;
  const int64_t step = reverse ? -inner : inner;
  const int64_t lag = exclusive ? step : 0;
  with_native_type(operands.out().dtype(), [&]<class T>(T) {
    const T* terms = operands.in(0).as<const T>().data();
    T* sums = operands.out().as<T>().data();
    for (int64_t first = 0, count = shape.element_count(); first < count; first += block) {
      int64_t row = reverse ? first + block - inner : first;
      for (int64_t i = row; i < row + inner; ++i) sums[i] = exclusive ? T{} : terms[i];
      for (int64_t left = shape[axis] - 1; left > 0; --left) {
        row += step;
        for (int64_t i = row; i < row + inner; ++i) {
          sums[i] = static_cast<T>(Wrapping<T>(sums[i - step]) + Wrapping<T>(terms[i - lag]));
        }
      }
    }
  });
}

void LocalResponseNorm::check(const Operands& operands) const {
  require_counts(operands, 1);
  require(radius >= 0, "radius {} is negative", radius);
  require_types(operands, operands.in(0).dtype() == DType::float32 &&
                              operands.out().dtype() == DType::float32);
}

void LocalResponseNorm::infer(const Operands& operands) const {
  require(operands.in(0).shape.rank() > 0, "the input is a scalar");
  operands.out().shape = operands.in(0).shape;
}

void LocalResponseNorm::evaluate(const Operands& operands) const {
  const Shape& shape = operands.in(0).shape;
  const int64_t channels = shape[shape.rank() - 1];
  const std::span input = operands.in(0).as<const float>();
  const std::span output = operands.out().as<float>();
  for (int64_t first = 0; first < std::ssize(input); first += channels) {
    for (int64_t i = first; i < first + channels; ++i) {
      const int64_t end = std::min(i + radius + 1, first + channels);
      if (radius > kShortRadius)
        checkpoint(static_cast<double>(std::min<int64_t>(radius, channels)));
      float sum = 0;
      for (int64_t j = std::max(i - radius, first); j < end; ++j) sum += input[j] * input[j];
      output[i] = input[i] * std::pow(bias + alpha * sum, -beta);
    }
  }
}

}  // namespace veery::ops
