#include "backends/hexagon/numbers.h"

#include "graph/fail.h"

namespace veery::hexagon {

void require_bytes(DType dtype) {
  require_supported(dtype == DType::int8 || dtype == DType::uint8,
                    "the DSP takes int8 and uint8, not {}", dtype);
}

void require_activation(const TensorType& type) {
  require_bytes(type.dtype);
  require_supported(type.per_tensor(), "no kernel for {} without exactly one scale", type.dtype);
  require_supported(zero_of(type) >= 0 && zero_of(type) <= UINT8_MAX,
                    "no kernel for a zero point outside {}", type.dtype);
  // Past these, results depend on where float32 overflows.
  require_supported(type.scale() >= 0x1p-60F && type.scale() <= 0x1p60F,
                    "no kernel for a scale of {}", type.scale());
}

uint8_t shift_of(DType dtype) {
  return is_integer(dtype) && size_of(dtype) == 1 && range_of(dtype).lowest < 0 ? 128 : 0;
}

void convert(std::span<const std::byte> from, std::byte* to, DType dtype) {
  const std::byte shift{shift_of(dtype)};
  std::ranges::transform(from, to, [=](std::byte value) { return value ^ shift; });
}

int32_t zero_of(const TensorType& type) {
  return static_cast<int32_t>(int64_t{type.zero_point()} + shift_of(type.dtype));
}

Scale scale_of(double multiplier) {
  const double capped = std::min(multiplier, 512.0);  // Then all but zero saturates anyway.
  const int shift = capped < 0x1p-16 ? 0 : std::ilogb(capped) + 17;
  const int64_t mantissa = std::llround(std::ldexp(capped, 31 + 16 - shift));
  return {INT32_MAX >> shift, shift, static_cast<int32_t>(std::min<int64_t>(mantissa, INT32_MAX))};
}

Rounding rounding_to(const TensorType& type, ops::Clamp clamp) {
  const auto [lowest, highest] = ops::clamped_range(type, clamp);
  const int32_t shift = shift_of(type.dtype);
  return {zero_of(type), static_cast<int32_t>(lowest) + shift,
          static_cast<int32_t>(highest) + shift};
}

}  // namespace veery::hexagon
