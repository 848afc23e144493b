// How the DSP holds and scales quantized values. It has no vector floats, and it holds int8 as
// uint8, 128 higher.
#pragma once

#include <span>

#include "backends/hexagon/dsp/partition.h"
#include "ops/numerics.h"

namespace veery::hexagon {

// These throw `unsupported`, with the reason.
void require_bytes(DType dtype);
void require_activation(const TensorType& type);

// What the DSP adds to a stored value. XOR with it converts either way.
uint8_t shift_of(DType dtype);
void convert(std::span<const std::byte> from, std::byte* to, DType dtype);
int32_t zero_of(const TensorType& type);

Scale scale_of(double multiplier);
Rounding rounding_to(const TensorType& type, ops::Clamp clamp);

}  // namespace veery::hexagon
