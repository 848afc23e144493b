#include "ops/unpool.h"

#include "ops/checks.h"

namespace veery::ops {
namespace {

constexpr int64_t kMostPositions = 1 << 16;

void check_operands(const Operands& operands, std::array<int, 2> size) {
  require_counts(operands, 2);
  require_types(operands, operands.in(0).dtype() == DType::float32 &&
                              operands.in(1).dtype() == DType::float32 &&
                              operands.out().dtype() == DType::float32);
  require(size[0] > 0 && size[1] > 0, "the window of {} by {} is empty", size[0], size[1]);
  if (int64_t{size[0]} * size[1] > kMostPositions) {
    fail(ErrorKind::limit, "a window of {} by {} is past the limit of {} positions", size[0],
         size[1], kMostPositions);
  }
}

void mark_matches(const float* values, const float* maxima, float position, int64_t channels,
                  float* positions) {
  for (int64_t c = 0; c < channels; ++c) {
    if (values[c] == maxima[c]) positions[c] = position;
  }
}

void keep_matches(const float* values, const float* positions, float position, int64_t channels,
                  float* output) {
  for (int64_t c = 0; c < channels; ++c) output[c] = positions[c] == position ? values[c] : 0.0F;
}

PixelBand whole_band(const Operands& operands, PixelBand::Loop loop) {
  const TensorView& output = operands.out();
  return {loop,
          operands.in(0).shape,
          {operands.in(0).as<const float>().data(), operands.in(1).as<const float>().data()},
          0,
          output.element_count() == 0 ? 0 : output.shape.product(0, 3),
          output.as<float>().data()};
}

}  // namespace

void PoolPositions::check(const Operands& operands) const {
  check_operands(operands, size);
  for (const WindowAxis& axis : window) axis.check();
}

void PoolPositions::infer(const Operands& operands) const {
  require_rank(operands.in(0), 4, "the input");
  const Shape& input = operands.in(0).shape;
  const Shape pooled{input[0], window[0].sweep(input[1], size[0]).output,
                     window[1].sweep(input[2], size[1]).output, input[3]};
  require(operands.in(1).shape == pooled, "the maxima must have shape {}", pooled);
  operands.out().shape = pooled;
}

void PoolPositions::evaluate(const Operands& operands) const {
  compute(whole_band(operands, mark_matches));
}

void PoolPositions::compute(const PixelBand& band) const {
  const Sweep rows = window[0].sweep(band.shape[1], size[0]);
  const Sweep columns = window[1].sweep(band.shape[2], size[1]);
  const int64_t channels = band.shape[3];
  float* positions = band.output;
  for (int64_t pixel = band.begin; pixel < band.end; ++pixel, positions += channels) {
    const int64_t line = pixel / columns.output;
    const int64_t top = line / rows.output * rows.input;
    const float* maxima = band.inputs[1] + pixel * channels;
    std::fill_n(positions, channels, 0.0F);
    for (int column = size[1]; column-- > 0;) {
      for (int row = size[0]; row-- > 0;) {
        const int64_t y = rows.position(line % rows.output, row);
        const int64_t x = columns.position(pixel % columns.output, column);
        if (!rows.inside(y) || !columns.inside(x)) continue;
        const float* values = band.inputs[0] + ((top + y) * columns.input + x) * channels;
        band.loop(values, maxima, static_cast<float>(row * size[1] + column), channels, positions);
      }
    }
  }
}

void Unpool::check(const Operands& operands) const { check_operands(operands, size); }

void Unpool::infer(const Operands& operands) const {
  require_rank(operands.in(0), 4, "the input");
  const Shape& input = operands.in(0).shape;
  require(operands.in(1).shape == input, "the positions must have the input's shape, {}", input);
  operands.out().shape = {input[0], input[1] * size[0], input[2] * size[1], input[3]};
}

void Unpool::evaluate(const Operands& operands) const {
  compute(whole_band(operands, keep_matches));
}

void Unpool::compute(const PixelBand& band) const {
  const int64_t width = band.shape[2] * size[1];
  const int64_t channels = band.shape[3];
  float* output = band.output;
  for (int64_t pixel = band.begin; pixel < band.end; ++pixel, output += channels) {
    const int64_t y = pixel / width;
    const int64_t x = pixel % width;
    const int64_t source = (y / size[0] * band.shape[2] + x / size[1]) * channels;
    const auto position = static_cast<float>(y % size[0] * size[1] + x % size[1]);
    band.loop(band.inputs[0] + source, band.inputs[1] + source, position, channels, output);
  }
}

}  // namespace veery::ops
