// 8-bit depthwise convolution with Arm's widening multiplies. They add no neighbours, so there is
// nothing to interleave: a tile reads each tap's pixels from the image.
#pragma once

#include "backends/cpu/byte_depthwise_args.h"
#include "backends/cpu/kernels/dot.h"

namespace veery::cpu::VEERY_TIER::widening {

constexpr int kTilePixels = 4;
using TileSums = IntegerDot::Sums[kTilePixels][4];
using TilePixels = uint8x16_t[kTilePixels];

// Where a tap finds the strip's first pixel. Bit i is set if pixel i is inside the image.
struct TapSource {
  uintptr_t first;
  uint64_t inside;
};

// GCC would move each of these to its use, where a core that executes in order waits for it.
template <class Vector>
VEERY_INLINE void finish_first(Vector (&values)[kTilePixels]) {
  asm volatile("" : "+w"(values[0]), "+w"(values[1]), "+w"(values[2]), "+w"(values[3]));
}

// For weights that need more than 8 bits. `load` gives a tap's pixels.
struct ShortWeights {
  static constexpr int kTapBytes = 2 * kVectorBytes;

  template <class Load>
  VEERY_INLINE void add_taps(TileSums& sums, const TapSource* tap, int64_t count, const Load& load,
                             const std::byte* packed) {
    for (const TapSource* end = tap + count; tap != end; ++tap, packed += kTapBytes) {
      TilePixels pixels;
      load(*tap, pixels);
      finish_first(pixels);
      repeat<2>([&](int half) VEERY_LAMBDA {
        const int16x8_t weights = vld1q_s16(as<int16_t>(packed + half * kVectorBytes));
        int16x8_t shorts[kTilePixels];
        repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
          shorts[p] = vreinterpretq_s16_u16(half == 0 ? vmovl_u8(vget_low_u8(pixels[p]))
                                                      : vmovl_high_u8(pixels[p]));
        });
        finish_first(shorts);
        repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
          IntegerDot::Sums* two = &sums[p][2 * half];
          two[0] = vmlal_s16(two[0], vget_low_s16(shorts[p]), vget_low_s16(weights));
          two[1] = vmlal_high_s16(two[1], shorts[p], weights);
        });
      });
    }
  }
};

// Two taps share a 16-bit lane. Their sum could overflow it, but their difference cannot: so the
// first multiplies input - 128, and the second, which is subtracted, 127 - input.
struct ByteWeights {
  static constexpr int kTapBytes = kVectorBytes;

  template <class Load>
  VEERY_INLINE void add_taps(TileSums& sums, const TapSource* tap, int64_t count, const Load& load,
                             const std::byte* packed) {
    for (const TapSource* end = tap + (count & -2); tap != end; tap += 2, packed += 2 * kTapBytes) {
      add<2>(sums, tap, load, packed);
    }
    if (count % 2 != 0) add<1>(sums, tap, load, packed);
  }

  template <int kTaps, class Load>
  VEERY_INLINE void add(TileSums& sums, const TapSource* taps, const Load& load,
                        const std::byte* packed) {
    int16x8_t products[2][kTilePixels];
    repeat<kTaps>([&](int t) VEERY_LAMBDA {
      TilePixels pixels;
      load(taps[t], pixels);
      const int8x16_t weights = vld1q_s8(as<int8_t>(packed + t * kTapBytes));
      finish_first(pixels);
      repeat<kTilePixels>([&](int p)
                              VEERY_LAMBDA { pixels[p] ^= vdupq_n_u8(t == 0 ? 0x80 : 0x7F); });
      finish_first(pixels);
      repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
        const int8x16_t bytes = vreinterpretq_s8_u8(pixels[p]);
        int16x8_t& low = products[0][p];
        int16x8_t& high = products[1][p];
        low = t == 0 ? vmull_s8(vget_low_s8(bytes), vget_low_s8(weights))
                     : vmlsl_s8(low, vget_low_s8(bytes), vget_low_s8(weights));
        high = t == 0 ? vmull_high_s8(bytes, weights) : vmlsl_high_s8(high, bytes, weights);
      });
    });
    repeat<2>([&](int half) VEERY_LAMBDA {
      finish_first(products[half]);
      repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
        IntegerDot::Sums* two = &sums[p][2 * half];
        two[0] = vaddw_s16(two[0], vget_low_s16(products[half][p]));
        two[1] = vaddw_high_s16(two[1], products[half][p]);
      });
    });
  }
};

// Returns the pixels whose whole window is inside the image.
VEERY_INLINE uint64_t list_sources(const ByteDepthwiseArgs& args, TapSource* to) {
  uint64_t all_inside = ~uint64_t{0};
  const int64_t row_taps = args.tap_count / args.groups;
  for (int64_t tap = 0; tap < row_taps; ++tap) {
    const ColumnRun& run = args.runs[args.taps[tap].run];
    const int64_t column = args.taps[tap].column;
    const int64_t offset =
        (run.first_inside + (column - run.before) * args.stride) * args.pixel_stride;
    const uint64_t inside = ((uint64_t{1} << run.inside) - 1) << run.before >> column;
    for (int64_t row = 0; row < args.groups; ++row) {
      to[row * row_taps + tap] = {reinterpret_cast<uintptr_t>(args.rows[row]) + offset,
                                  args.rows[row] == nullptr ? 0 : inside};
      all_inside &= to[row * row_taps + tap].inside;
    }
  }
  return all_inside;
}

template <class D>
HWY_NOINLINE void convolve(const ByteDepthwiseArgs& argument) {
  const ByteDepthwiseArgs args = argument;
  TapSource* const sources = as<TapSource>(args.planes);
  const uint64_t inside = list_sources(args, sources);
  const ptrdiff_t column_stride = args.stride * args.pixel_stride;
  const ByteRounder rounder(args.range);
  const std::byte* chunk = args.weights;
  for (int64_t channel = 0; channel < args.channels; channel += kVectorBytes) {
    const std::byte* const packed = chunk + 8 * kVectorBytes;
    const int64_t channels = args.channels - channel;
    uint64_t tile = (1 << kTilePixels) - 1;
    uintptr_t offset = channel;
    std::byte* to = args.output.data + channel;
    for (int64_t left = args.pixels; left > 0; left -= kTilePixels, tile <<= kTilePixels) {
      TileSums sums;
      uintptr_t offsets[kTilePixels];
      repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
        offsets[p] = offset;
        offset += column_stride;
        asm("" : "+r"(offset));  // One running offset, not four that spill.
        repeat<4>([&](int v) VEERY_LAMBDA {
          sums[p][v] = IntegerDot::load_sums(chunk + v * kVectorBytes);
        });
      });
      const auto pixel = [&](const TapSource& tap, int p) VEERY_LAMBDA {
        return vld1q_u8(reinterpret_cast<const uint8_t*>(tap.first + offsets[p]));
      };
      const auto load_inside = [&](const TapSource& tap, TilePixels& pixels) VEERY_LAMBDA {
        repeat<kTilePixels>([&](int p) VEERY_LAMBDA { pixels[p] = pixel(tap, p); });
      };
      const auto load_at_edge = [&](const TapSource& tap, TilePixels& pixels) VEERY_LAMBDA {
        if (HWY_LIKELY((tile & ~tap.inside) == 0)) return load_inside(tap, pixels);
        const uint64_t exists = tap.inside >> (args.pixels - left);
        repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
          pixels[p] = (exists >> p & 1) != 0 ? pixel(tap, p) : vdupq_n_u8(args.padding);
        });
      };
      if (HWY_LIKELY((tile & ~inside) == 0)) {
        D::add_taps(sums, sources, args.tap_count, load_inside, packed);
      } else {
        D::add_taps(sums, sources, args.tap_count, load_at_edge, packed);
      }

      U8 results[kTilePixels];
      repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
        const auto steps = [&](int v) VEERY_LAMBDA {
          return IntegerDot::floats(sums[p][v]) * load_floats(chunk + (4 + v) * kVectorBytes);
        };
        results[p] = rounder(steps(0), steps(1), steps(2), steps(3));
      });
      const auto store = [&](int64_t pixels, int64_t bytes) VEERY_LAMBDA {
        repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
          if (p < pixels) store_up_to(results[p], bytes, to);
          to += args.output.stride;
          asm("" : "+r"(to));
        });
      };
      if (HWY_LIKELY(left >= kTilePixels && channels >= kVectorBytes)) {
        store(kTilePixels, kVectorBytes);
      } else {
        store(left, channels);
      }
    }
    chunk = packed + args.tap_count * D::kTapBytes;
  }
}

}  // namespace veery::cpu::VEERY_TIER::widening
