#include "ops/signals.h"

#include <bit>
#include <cmath>

#include "ops/checks.h"
#include "ops/elements.h"

namespace veery::ops {
namespace {

double mels(double hertz) { return 1127 * std::log1p(hertz / 700); }

bool is_float32(const TensorView& tensor) { return tensor.dtype() == DType::float32; }

}  // namespace

void MelFilters::check(const Operands& operands) const {
  require_counts(operands, 2);
  require_indices(operands, 0b11);
  require_types(operands, is_float32(operands.out()));
  require(channels > 0, "it cannot have {} filters", channels);
  require(lowest_hertz >= 0 && lowest_hertz < highest_hertz, "its filters cannot span {} to {} Hz",
          lowest_hertz, highest_hertz);
}

void MelFilters::infer(const Operands& operands) const {
  const int64_t bins = integers(operands.in(0), 1, "the number of bins")[0];
  require(bins >= 2, "a spectrum cannot have {} bins", bins);
  require(operands.in(1).element_count() == 1, "the sample rate must be one number");
  operands.out().shape = {bins, channels};
}

void MelFilters::evaluate(const Operands& operands) const {
  const int64_t bins = operands.out().shape[0];
  const int64_t rate = integers(operands.in(1))[0];
  const double bin_hertz = 0.5 * static_cast<double>(rate) / static_cast<double>(bins - 1);
  if (rate <= 0 || highest_hertz / bin_hertz >= static_cast<double>(bins)) {
    fail(ErrorKind::invalid_argument, "a sample rate of {} does not reach {} Hz", rate,
         highest_hertz);
  }
  const std::span weights = operands.out().as<float>();
  std::ranges::fill(weights, 0.0F);
  const double spacing = (mels(highest_hertz) - mels(lowest_hertz)) / (channels + 1.0);
  const auto last = static_cast<int64_t>(highest_hertz / bin_hertz);
  for (auto bin = static_cast<int64_t>(1.5 + lowest_hertz / bin_hertz); bin <= last; ++bin) {
    // Filter i has its centre at place i + 1.
    const double place =
        (mels(static_cast<double>(bin) * bin_hertz) - mels(lowest_hertz)) / spacing;
    const auto rising = static_cast<int64_t>(place);
    const double share = place - static_cast<double>(rising);
    if (rising < channels) weights[bin * channels + rising] = static_cast<float>(share);
    if (rising > 0 && rising <= channels) {
      weights[bin * channels + rising - 1] = static_cast<float>(1 - share);
    }
  }
}

void Hadamard::check(const Operands& operands) const {
  require_counts(operands, 1);
  require_types(operands, is_float32(operands.in(0)) && is_float32(operands.out()));
  require(size > 0 && std::has_single_bit(static_cast<uint32_t>(size)),
          "size {} is not a power of two", size);
}

void Hadamard::infer(const Operands& operands) const {
  const Shape& shape = operands.in(0).shape;
  require(shape.rank() > 0 && shape[shape.rank() - 1] % size == 0,
          "shape {} does not end in a multiple of {}", shape, size);
  operands.out().shape = shape;
}

void Hadamard::evaluate(const Operands& operands) const {
  copy_elements(operands.in(0), operands.out());
  const std::span values = operands.out().as<float>();
  for (int64_t half = 1; half < size; half *= 2) {
    for (int64_t first = 0; first < std::ssize(values); first += 2 * half) {
      for (int64_t i = first; i < first + half; ++i) {
        const float sum = values[i] + values[i + half];
        values[i + half] = values[i] - values[i + half];
        values[i] = sum;
      }
    }
  }
  const float factor = 1 / std::sqrt(static_cast<float>(size));
  for (float& value : values) value *= factor;
}

void CheckedDifference::check(const Operands& operands) const {
  require_counts(operands, 2);
  require_types(operands,
                std::ranges::all_of(operands.inputs, is_float32) && is_float32(operands.out()));
}

void CheckedDifference::infer(const Operands& operands) const {
  const Shape& shape = operands.in(0).shape;
  require(shape.element_count() == operands.in(1).element_count(), "shapes {} and {} differ", shape,
          operands.in(1).shape);
  operands.out().shape = shape;
}

void CheckedDifference::evaluate(const Operands& operands) const {
  const std::span a = operands.in(0).as<const float>();
  const std::span b = operands.in(1).as<const float>();
  const std::span difference = operands.out().as<float>();
  for (size_t i = 0; i < a.size(); ++i) {
    difference[i] = a[i] - b[i];
    if (std::abs(difference[i]) > limit) {
      fail(ErrorKind::invalid_argument, "element {} is {}, which is more than {} from {}", i, a[i],
           limit, b[i]);
    }
  }
}

}  // namespace veery::ops
