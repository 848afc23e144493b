// The fixed float32 sequences that define quantized results. Backends repeat them operation for
// operation, without FMA, and so give the reference's bits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "graph/types.h"

namespace veery::ops {

// A fused activation, in real values. NaN passes through it.
struct Clamp {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  double operator()(double value) const {
    return value < low ? low : (value > high ? high : value);
  }
  bool operator==(const Clamp&) const = default;
};

inline float dequantize(int64_t stored, float scale, int32_t zero_point) {
  return static_cast<float>(stored - zero_point) * scale;
}

// Rounds `steps` to nearest even, adds the zero point and saturates. NaN gives the lowest value.
inline int64_t round_steps(float steps, int32_t zero_point, IntegerRange range) {
  const double stored = static_cast<double>(std::nearbyint(steps)) + zero_point;
  if (stored >= static_cast<double>(range.highest)) return range.highest;
  return stored > static_cast<double>(range.lowest) ? static_cast<int64_t>(stored) : range.lowest;
}

inline int64_t quantize(float real, float scale, int32_t zero_point, IntegerRange range) {
  return round_steps(real * (1.0F / scale), zero_point, range);
}

// The stored values that an output with one scale can take under `clamp`.
inline IntegerRange clamped_range(const TensorType& type, Clamp clamp) {
  const IntegerRange range = range_of(type.dtype);
  return {quantize(clamp.low, type.scale(), type.zero_point(), range),
          quantize(clamp.high, type.scale(), type.zero_point(), range)};
}

// A convolution's or product's output is round_steps(float(sum) * multiplier), where the sum is
// exact, includes the bias, and for 8-bit inputs wraps at 32 bits as LiteRT's does.
inline float sum_multiplier(float input_scale, float weight_scale, float output_scale) {
  return static_cast<float>(static_cast<double>(input_scale) * weight_scale / output_scale);
}

// The real value of a quantized sum or average is float(sum of (stored - zero point)) times this.
inline float average_multiplier(float input_scale, int64_t count) {
  return input_scale / static_cast<float>(count);
}

// How a dynamic-range product turns float activations into uint8 at run time: with quantize(), per
// row of a matrix or per image of a convolution. Its output is then
// float(sum) * (scale * weight scale) + bias.
struct DynamicQuantization {
  float scale = 1;
  int32_t zero_point = 0;

  static DynamicQuantization covering(float lowest, float highest) {
    const float low = std::min(lowest, 0.0F);
    const float step = (std::max(highest, 0.0F) - low) / 255.0F;
    const float scale = step < std::numeric_limits<float>::min() ? 1.0F : step;
    return {scale, static_cast<int32_t>(quantize(-low, scale, 0, {0, 255}))};
  }
};

}  // namespace veery::ops
