// Winograd's transforms in exact integers, for tiers that multiply 8-bit numbers as int16 anyway.
// The weights' transform is scaled to have no fractions, and inputs are centred on 128. Sums wrap
// at 32 bits on the way, which loses nothing if the true sum times the scale's power of two fits:
// the odd part of the scale has an inverse modulo 2^32.
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/winograd.h"

namespace veery::cpu::VEERY_TIER {

#if HWY_ARCH_X86 && !defined(VEERY_VNNI)
namespace {

using Shorts = int16_t __attribute__((vector_size(kVectorBytes)));
using Words = uint32_t __attribute__((vector_size(kVectorBytes)));

struct Integers {
  using Vector = Shorts;
  static constexpr int kCount = 2 * kLanes;
  static constexpr int kStoredBytes = 1;

  VEERY_INLINE Shorts load_weights(const std::byte* from, int32_t zero_point) {
    return reinterpret_cast<Shorts>(load_widened<int8_t>(kI16, from).raw) -
           static_cast<int16_t>(zero_point);
  }
  VEERY_INLINE Shorts load_inputs(const std::byte* from) {
    return reinterpret_cast<Shorts>(load_widened<uint8_t>(kI16, from).raw) - 128;
  }
  VEERY_INLINE Shorts padding(uint8_t stored) {
    return Shorts{} + static_cast<int16_t>(stored - 128);
  }
};

struct Small : TwoByTwo {
  static constexpr int kWeightGrowth = 3 * 3;
  static constexpr int kShift = 2;  // The scale is 2 * 2.
  static constexpr uint32_t kOddInverse = 1;

  VEERY_INLINE void weights(const Shorts (&g)[3], Shorts (&u)[4]) {
    u[0] = g[0] * 2;
    u[1] = g[0] + g[2] + g[1];
    u[2] = g[0] + g[2] - g[1];
    u[3] = g[2] * 2;
  }
  VEERY_INLINE void sums(const Words (&m)[4], Words (&y)[2]) { outputs(m, y); }
};

struct Large : FourByFour {
  static constexpr int kWeightGrowth = 12 * 12;
  static constexpr int kShift = 6;  // The scale is 24 * 24, or 64 * 9.
  static constexpr uint32_t kOddInverse = 0x38e38e39;
  static_assert(kOddInverse * 9 == 1);

  VEERY_INLINE void weights(const Shorts (&g)[3], Shorts (&u)[6]) {
    u[0] = g[0] * 6;
    u[1] = (g[0] + g[2] + g[1]) * -4;
    u[2] = (g[0] + g[2] - g[1]) * -4;
    u[3] = g[0] + g[2] * 4 + g[1] * 2;
    u[4] = g[0] + g[2] * 4 - g[1] * 2;
    u[5] = g[2] * 6;  // All of its 24 would overflow, so the sums get the rest.
  }
  VEERY_INLINE void sums(const Words (&m)[6], Words (&y)[4]) {
    const Words scaled[6] = {m[0], m[1], m[2], m[3], m[4], m[5] * 4};
    outputs(scaled, y);
  }
};

struct PointDot : PairDot {
  static constexpr int kWeightBytes = kVectorBytes;
  VEERY_INLINE I32 load_panel(const std::byte* from) { return load_words(from); }
};

template <class F>
void transform_output(const WinogradTile& argument, const std::byte* initial,
                      const float* multipliers, const OutputRange& range) {
  const WinogradTile tile = argument;
  const ByteRounder rounder(range);
  const hn::Rebind<uint8_t, hn::ScalableTag<int32_t>> pixel_bytes;
  for (int64_t channel = 0; channel < tile.channels; channel += kLanes) {
    const std::byte* from = tile.points.data + channel * 4;
    std::byte* row_start = tile.corner + channel;
    const auto steps = [&](Words scaled) VEERY_LAMBDA {
      const I32 sum =
          PairDot::words(reinterpret_cast<PairDot::Sums>(scaled * F::kOddInverse) >> F::kShift);
      return hn::ConvertTo(kF32, sum + load_words(initial + channel * 4)) *
             load_floats(multipliers + channel);
    };
    transform<Words, F::kPoints, F::kOutputs, F::sums>(
        [&](int, int) VEERY_LAMBDA {
          return reinterpret_cast<Words>(load_words(advance(from, tile.points.stride)).raw);
        },
        [&](int row, const Words(&sums)[F::kOutputs]) VEERY_LAMBDA {
          constexpr int kLast = F::kOutputs - 1;
          alignas(kVectorBytes) uint8_t bytes[kVectorBytes];
          hn::Store(
              rounder(steps(sums[0]), steps(sums[1]), steps(sums[kLast - 1]), steps(sums[kLast])),
              kU8, bytes);
          for_each_pixel<F::kOutputs>(tile, row, row_start,
                                      [&](int i, std::byte* pixel) VEERY_LAMBDA {
                                        store_up_to(hn::Load(pixel_bytes, bytes + i * kLanes),
                                                    tile.channels - channel, pixel);
                                      });
        });
  }
}

template <class F>
constexpr WinogradKernels kKernels{F::kOutputs,
                                   (INT32_MAX >> F::kShift) / 128,
                                   INT16_MAX / F::kWeightGrowth,
                                   transform_weights<F, Integers>,
                                   transform_input<F, Integers>,
                                   multiply<PointDot>,
                                   transform_output<F>};

}  // namespace

void add_integer_winograd_kernels(KernelTable& table) {
  table.winograd[kByte][0] = kKernels<Small>;
  table.winograd[kByte][1] = kKernels<Large>;
}
#else
void add_integer_winograd_kernels(KernelTable& /*table*/) {}
#endif

}  // namespace veery::cpu::VEERY_TIER
