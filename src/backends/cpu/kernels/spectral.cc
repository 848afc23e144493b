// Fourier transforms of many rows at once, one row per lane.
#include "backends/cpu/kernels/simd.h"

namespace veery::cpu::VEERY_TIER {
namespace {

void fft(float* real, float* imaginary, int64_t length, const float* twiddles) {
  for (int64_t i = 0; i < length; ++i) hn::StoreU(hn::Zero(kF32), kF32, imaginary + i * kLanes);
  for (int64_t half = 1, step = length; half < length; half *= 2, step /= 2) {
    for (int64_t start = 0; start < length; start += 2 * half) {
      for (int64_t k = 0; k < half; ++k) {
        const F32 cos = splat(twiddles[k * step]);
        const F32 sin = splat(twiddles[k * step + 1]);
        const int64_t even = (start + k) * kLanes;
        const int64_t odd = even + half * kLanes;
        const auto butterfly = [&](float* part, F32 turned) VEERY_LAMBDA {
          const F32 kept = load_floats(part + even);
          hn::StoreU(kept + turned, kF32, part + even);
          hn::StoreU(kept - turned, kF32, part + odd);
        };
        const F32 x = load_floats(real + odd);
        const F32 y = load_floats(imaginary + odd);
        butterfly(real, hn::NegMulAdd(y, sin, x * cos));
        butterfly(imaginary, hn::MulAdd(x, sin, y * cos));
      }
    }
  }
}

// Divides by the larger part first, as the squares could overflow or vanish.
void magnitude(const float* pairs, int64_t count, float* output) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const F32 low = load_floats(pairs + 2 * at);
    const F32 high = count - at > kLanes / 2 ? load_floats(pairs + 2 * at + kLanes) : low;
    const F32 x = hn::Abs(hn::ConcatEven(kF32, high, low));
    const F32 y = hn::Abs(hn::ConcatOdd(kF32, high, low));
    const F32 larger = greater(x, y);
    const F32 ratio = hn::IfThenElse(x == y, splat(1.0F), lesser(y, x) / larger);
    store_up_to(larger * hn::Sqrt(hn::MulAdd(ratio, ratio, splat(1.0F))), (count - at) * 4,
                output + at);
  }
}

}  // namespace

void add_spectral_kernels(KernelTable& table) {
  table.fft = fft;
  table.magnitude = magnitude;
}

}  // namespace veery::cpu::VEERY_TIER
