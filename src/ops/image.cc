#include "ops/image.h"

#include <cmath>

#include "graph/checkpoint.h"
#include "graph/memory_budget.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/total.h"

namespace veery::ops {
namespace {

// The input positions that a window covers, without going through its padding.
std::vector<int64_t> covered(const Sweep& sweep, int64_t index) {
  std::vector<int64_t> positions;
  int64_t tap = divide_up(std::max<int64_t>(-sweep.position(index, 0), 0), sweep.dilation);
  for (; tap < sweep.taps && sweep.inside(sweep.position(index, tap)); ++tap) {
    positions.push_back(sweep.position(index, tap));
  }
  return positions;
}

float interpolate(double low, double high, float weight) {
  return static_cast<float>(low) + (static_cast<float>(high) - static_cast<float>(low)) * weight;
}

}  // namespace

void Pool::check(const Operands& operands) const {
  require_counts(operands, 1);
  require(size[0] > 0 && size[1] > 0, "the window of {} by {} is empty", size[0], size[1]);
  for (const WindowAxis& axis : window) axis.check();
  check_clamp(clamp);
  require_types(operands, is_number(operands.in(0)) && is_number(operands.out()) &&
                              is_real(operands.in(0)) == is_real(operands.out()) &&
                              operands.in(0).dtype() == operands.out().dtype());
}

void Pool::infer(const Operands& operands) const {
  require_rank(operands.in(0), 4, "the input");
  const Shape& input = operands.in(0).shape;
  operands.out().shape = {input[0], window[0].sweep(input[1], size[0]).output,
                          window[1].sweep(input[2], size[1]).output, input[3]};
}

void Pool::evaluate(const Operands& operands) const {
  const Shape& shape = operands.in(0).shape;
  const Sweep vertical = window[0].sweep(shape[1], size[0]);
  const Sweep horizontal = window[1].sweep(shape[2], size[1]);
  const Elements input(operands.in(0));
  const Elements output(operands.out());
  const Totals totals(operands.in(0));
  const TensorType& type = *operands.in(0).type;
  const bool whole = is_plain_integer(operands.in(0));
  MemoryBudget::require_room(
      (std::min<int64_t>(size[0], shape[1]) + std::min<int64_t>(size[1], shape[2])) *
      sizeof(int64_t));
  const bool has_input = shape.element_count() > 0;  // If not, one axis may still be very long.
  for_each_pixel(operands.out().shape, [&](int64_t pixel, int64_t image, int64_t y, int64_t x) {
    checkpoint();
    const std::vector rows = has_input ? covered(vertical, y) : std::vector<int64_t>();
    const std::vector columns = has_input ? covered(horizontal, x) : std::vector<int64_t>();
    const int64_t count = std::max<int64_t>(std::ssize(rows) * std::ssize(columns), 1);
    for (int64_t channel = 0; channel < shape[3]; ++channel) {
      double result = kind == Kind::max ? -std::numeric_limits<double>::infinity() : 0;
      for (const int64_t row : rows) {
        for (const int64_t column : columns) {
          const int64_t at = ((image * shape[1] + row) * shape[2] + column) * shape[3] + channel;
          result = kind == Kind::max ? std::max(result, input.real(at)) : result + totals.term(at);
        }
      }
      if (kind == Kind::average && averages_stored_values(type, *operands.out().type)) {
        const auto stored =
            static_cast<float>(result + static_cast<double>(count * type.zero_point()));
        result = dequantize(std::lrint(stored * stored_multiplier(count)), type.scale(),
                            type.zero_point());
      } else if (kind == Kind::average) {
        result =
            whole ? std::round(result / static_cast<double>(count)) : totals.average(result, count);
      }
      output.set_real(pixel * shape[3] + channel, clamp(result));
    }
  });
}

Resize::Sample Resize::sample(int64_t index, int64_t input_size, int64_t output_size) const {
  const int64_t corner = align_corners && output_size > 1 ? 1 : 0;
  const float scale =
      static_cast<float>(input_size - corner) / static_cast<float>(output_size - corner);
  const float center = half_pixel_centers ? 0.5F : 0.0F;
  const float scaled = (static_cast<float>(index) + center) * scale;
  const auto inside = [&](float position) {
    return std::clamp<int64_t>(static_cast<int64_t>(position), 0, input_size - 1);
  };
  if (!bilinear) {
    const int64_t nearest = inside(align_corners ? std::round(scaled) : std::floor(scaled));
    return {nearest, nearest, 0};
  }
  const float position = scaled - center;
  const int64_t low = inside(std::floor(position));
  const int64_t high = inside(std::ceil(position));
  return {low, high, low == high ? 0 : position - static_cast<float>(low)};
}

void Resize::check(const Operands& operands) const {
  require_counts(operands, 2);
  require_indices(operands, kShapeOperands);
  require(!bilinear || !align_corners || !half_pixel_centers,
          "align_corners and half_pixel_centers exclude each other");
  const TensorView& input = operands.in(0);
  const TensorView& output = operands.out();
  require_types(operands,
                bilinear ? is_number(input) && is_number(output) && input.dtype() == output.dtype()
                         : (is_number(input) || input.dtype() == DType::boolean) &&
                               *input.type == *output.type);
}

void Resize::infer(const Operands& operands) const {
  require_rank(operands.in(0), 4, "the input");
  const Shape& input = operands.in(0).shape;
  const std::vector<int64_t> size = integers(operands.in(1), 2, "the new size");
  require(size[0] > 0 && size[1] > 0 && input[1] > 0 && input[2] > 0,
          "cannot resize {} to {} by {}", input, size[0], size[1]);
  operands.out().shape = {input[0], size[0], size[1], input[3]};
}

void Resize::evaluate(const Operands& operands) const {
  const TensorView& from = operands.in(0);
  const TensorView& to = operands.out();
  const int64_t channels = from.shape[3];
  const auto size = static_cast<int64_t>(size_of(from.dtype()));
  const Elements input(from);
  const Elements output(to);
  const bool whole = is_plain_integer(to);
  for_each_pixel(to.shape, [&](int64_t pixel, int64_t image, int64_t y, int64_t x) {
    const Sample row = sample(y, from.shape[1], to.shape[1]);
    const Sample column = sample(x, from.shape[2], to.shape[2]);
    const auto start = [&](int64_t at_row, int64_t at_column) {
      return ((image * from.shape[1] + at_row) * from.shape[2] + at_column) * channels;
    };
    if (!bilinear) {
      std::copy_n(from.bytes() + start(row.low, column.low) * size, channels * size,
                  to.bytes() + pixel * channels * size);
      return;
    }
    for (int64_t channel = 0; channel < channels; ++channel) {
      const auto along = [&](int64_t at_row) {
        return interpolate(input.real(start(at_row, column.low) + channel),
                           input.real(start(at_row, column.high) + channel), column.weight);
      };
      const float result = interpolate(along(row.low), along(row.high), row.weight);
      output.set_real(pixel * channels + channel, whole ? std::round(result) : result);
    }
  });
}

}  // namespace veery::ops
