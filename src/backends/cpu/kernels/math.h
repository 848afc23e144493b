// Elementary functions on vectors. exp, log and tanh are within 3 ulp over all of float32, given
// that denormals are flushed. The polynomials are minimax fits on the stated intervals.
#pragma once

#include "backends/cpu/kernels/simd.h"

namespace veery::cpu::VEERY_TIER {

// first + x * (the rest as a polynomial in x).
template <class... Rest>
VEERY_INLINE F32 polynomial(F32 x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(first));
  }
}

constexpr float kLog2OfE = 1.44269504F;
constexpr float kLn2High = 0.693359375F;  // Nine bits, so that its multiples are exact.
constexpr float kLn2Low = -2.12194440e-4F;
constexpr float kRounder = 12582912.0F;  // Adding 1.5 * 2^23 leaves no fraction bits.

// value * 2^exponent, for a whole exponent within +-254.
VEERY_INLINE F32 scale_by_power_of_two(F32 value, F32 exponent) {
#if HWY_TARGET <= HWY_AVX3
  return F32{_mm512_scalef_ps(value.raw, exponent.raw)};
#else
  const auto power = [](I32 whole) VEERY_LAMBDA {
    return hn::BitCast(kF32, hn::ShiftLeft<23>(whole + hn::Set(kI32, 127)));
  };
  const I32 whole = nearest(exponent);
  const I32 half = hn::ShiftRight<1>(whole);
  return value * power(half) * power(whole - half);
#endif
}

VEERY_INLINE F32 exp(F32 x) {
  x = clamp(x, splat(-104.0F), splat(89.0F));
  const F32 whole = hn::MulAdd(x, splat(kLog2OfE), splat(kRounder)) - splat(kRounder);
  // |rest| <= ln 2 / 2.
  const F32 rest = hn::NegMulAdd(whole, splat(kLn2Low), hn::NegMulAdd(whole, splat(kLn2High), x));
  return scale_by_power_of_two(polynomial(rest, 1.0F, 1.0F, 0.49999994F, 0.166665211F, 0.041668389F,
                                          0.00836871006F, 0.00138146104F),
                               whole);
}

// With a relative error of 2e-7, at half the cost of exp.
VEERY_INLINE F32 exp2(F32 x) {
  const auto power = [](F32 fraction) VEERY_LAMBDA {  // Within +-0.5.
    return polynomial(fraction, 1.0F, 0.693147004F, 0.240222424F, 0.0555073358F, 0.00967151299F,
                      0.00132647238F);
  };
#if HWY_TARGET <= HWY_AVX3
  const F32 fraction{_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEAREST_INT)};
  return scale_by_power_of_two(power(fraction), x - fraction);
#else
  // The ends of this range give the bits of zero and of infinity.
  x = clamp(x, splat(-127.0F), splat(128.0F));
  const F32 rounded = x + splat(kRounder + 127);
  const F32 scale = hn::BitCast(kF32, hn::ShiftLeft<23>(hn::BitCast(kI32, rounded)));
  return power(x - (rounded - splat(kRounder + 127))) * scale;
#endif
}

VEERY_INLINE F32 log(F32 x) {
  // x = 2^exponent * (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)).
  const I32 bits = hn::BitCast(kI32, x);
  const I32 whole = hn::ShiftRight<23>(bits - hn::BitCast(kI32, splat(0.707106781F)));
  const F32 f = hn::BitCast(kF32, bits - hn::ShiftLeft<23>(whole)) - splat(1.0F);
  const F32 exponent = hn::ConvertTo(kF32, whole);
  const F32 curve =
      f * f *
      polynomial(f, -0.499999881F, 0.333333075F, -0.250015229F, 0.200030148F, -0.166111484F,
                 0.141634732F, -0.132088125F, 0.130048081F, -0.0782330483F);
  const F32 result =
      hn::MulAdd(exponent, splat(kLn2High), hn::MulAdd(exponent, splat(kLn2Low), curve) + f);
  const F32 zero = hn::Zero(kF32);
  const F32 special =
      hn::IfThenElse(x == zero, hn::Neg(hn::Inf(kF32)), hn::IfThenElse(x < zero, hn::NaN(kF32), x));
  return hn::IfThenElse(hn::And(x > zero, x < hn::Inf(kF32)), result, special);
}

VEERY_INLINE F32 tanh(F32 x) {
  const F32 size = hn::Abs(x);
  const F32 square = x * x;
  const F32 small = hn::MulAdd(size * square,
                               polynomial(square, -0.333332837F, 0.133314908F, -0.0537434965F,
                                          0.0206505787F, -0.00571703678F),
                               size);
  const F32 large = splat(1.0F) - splat(2.0F) / (exp(size + size) + splat(1.0F));
  return hn::CopySignToAbs(hn::IfThenElse(size < splat(0.625F), small, large), x);
}

// factor * logistic(x).
VEERY_INLINE F32 gate(F32 factor, F32 x) {
  return factor / (splat(1.0F) + exp2(x * splat(-kLog2OfE)));
}

// max(x, 0) - |x| * Q(|x|), where log2 of the normal tail Q is a polynomial on [0, 6].
VEERY_INLINE F32 gelu(F32 x) {
  const F32 size = hn::Min(splat(6.0F), hn::Abs(x));
  const F32 tail =
      exp2(polynomial(size, -0.999999762F, -1.15111709F, -0.459103137F, -0.052832894F,
                      0.0075692567F, -0.000532454404F, -2.13648982e-05F, 4.88059641e-06F));
  return hn::NegMulAdd(size, tail, greater(hn::Zero(kF32), x));
}

}  // namespace veery::cpu::VEERY_TIER
