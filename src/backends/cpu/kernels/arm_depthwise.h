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

// For weights that need more than 8 bits.
struct ShortWeights {
  static constexpr int kTapBytes = 2 * kVectorBytes;

  VEERY_INLINE void add_tap(TileSums& sums, const TilePixels& pixels, const std::byte* packed) {
    repeat<2>([&](int half) VEERY_LAMBDA {
      const int16x8_t weights = vld1q_s16(as<int16_t>(packed + half * kVectorBytes));
      repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
        const int16x8_t shorts = vreinterpretq_s16_u16(half == 0 ? vmovl_u8(vget_low_u8(pixels[p]))
                                                                 : vmovl_high_u8(pixels[p]));
        IntegerDot::Sums* two = &sums[p][2 * half];
        two[0] = vmlal_s16(two[0], vget_low_s16(shorts), vget_low_s16(weights));
        two[1] = vmlal_high_s16(two[1], shorts, weights);
      });
    });
  }
};

// Two taps share a 16-bit lane. Their sum could overflow it, but their difference cannot: so the
// first multiplies input - 128, and the second, which is subtracted, 127 - input.
struct ByteWeights {
  static constexpr int kTapBytes = kVectorBytes;
  using Products = int16x8_t[kTilePixels][2];

  template <bool kIsSecond>
  VEERY_INLINE void multiply(Products& products, const TilePixels& pixels,
                             const std::byte* packed) {
    const int8x16_t weights = vld1q_s8(as<int8_t>(packed));
    repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
      const int8x16_t bytes = vreinterpretq_s8_u8(pixels[p] ^ vdupq_n_u8(kIsSecond ? 0x7F : 0x80));
      int16x8_t* two = products[p];
      two[0] = kIsSecond ? vmlsl_s8(two[0], vget_low_s8(bytes), vget_low_s8(weights))
                         : vmull_s8(vget_low_s8(bytes), vget_low_s8(weights));
      two[1] = kIsSecond ? vmlsl_high_s8(two[1], bytes, weights) : vmull_high_s8(bytes, weights);
    });
  }

  VEERY_INLINE void add(TileSums& sums, const Products& products) {
    repeat<2 * kTilePixels>([&](int i) VEERY_LAMBDA {
      const int16x8_t shorts = products[i / 2][i % 2];
      IntegerDot::Sums* two = &sums[i / 2][2 * (i % 2)];
      two[0] = vaddw_s16(two[0], vget_low_s16(shorts));
      two[1] = vaddw_high_s16(two[1], shorts);
    });
  }
};

VEERY_INLINE void list_sources(const ByteDepthwiseArgs& args, TapSource* to) {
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
    }
  }
}

template <class D>
HWY_NOINLINE void convolve(const ByteDepthwiseArgs& argument) {
  const ByteDepthwiseArgs args = argument;
  TapSource* const sources = as<TapSource>(args.planes);
  const TapSource* const end = sources + args.tap_count;
  list_sources(args, sources);
  const ptrdiff_t column_stride = args.stride * args.pixel_stride;
  const ByteRounder rounder(args.range);
  for (int64_t first = 0; first < args.pixels; first += kTilePixels) {
    const uint64_t tile = ((uint64_t{1} << kTilePixels) - 1) << first;
    const std::byte* packed = args.weights;
    for (int64_t channel = 0; channel < args.channels; channel += kVectorBytes) {
      const std::byte* const header = packed;
      packed += 8 * kVectorBytes;
      TileSums sums;
      uintptr_t offsets[kTilePixels];
      repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
        offsets[p] = (first + p) * column_stride + channel;
        asm("" : "+r"(offsets[p]));  // Each load adds its own register to the tap's address.
        repeat<4>([&](int v) VEERY_LAMBDA {
          sums[p][v] = IntegerDot::load_sums(header + v * kVectorBytes);
        });
      });
      TilePixels pixels;
      const auto load = [&](TapSource source) VEERY_LAMBDA {
        const auto pixel = [&](int p) VEERY_LAMBDA {
          return vld1q_u8(reinterpret_cast<const uint8_t*>(source.first + offsets[p]));
        };
        if (HWY_LIKELY((tile & ~source.inside) == 0)) {
          repeat<kTilePixels>([&](int p) VEERY_LAMBDA { pixels[p] = pixel(p); });
        } else {
          repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
            pixels[p] = (source.inside >> first >> p & 1) ? pixel(p) : vdupq_n_u8(args.padding);
          });
        }
      };
      const TapSource* source = sources;
      if constexpr (D::kTapBytes == kVectorBytes) {
        do {
          typename D::Products products;
          load(*source++);
          D::template multiply<false>(products, pixels, packed);
          packed += D::kTapBytes;
          if (source != end) {
            load(*source++);
            D::template multiply<true>(products, pixels, packed);
            packed += D::kTapBytes;
          }
          D::add(sums, products);
        } while (source != end);
      } else {
        do {
          load(*source++);
          D::add_tap(sums, pixels, packed);
          packed += D::kTapBytes;
        } while (source != end);
      }

      U8 results[kTilePixels];
      repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
        const auto steps = [&](int v) VEERY_LAMBDA {
          return IntegerDot::floats(sums[p][v]) * load_floats(header + (4 + v) * kVectorBytes);
        };
        results[p] = rounder(steps(0), steps(1), steps(2), steps(3));
      });
      std::byte* const to = args.output.data + first * args.output.stride + channel;
      repeat<kTilePixels>([&](int p) VEERY_LAMBDA {
        if (first + p < args.pixels)
          store_up_to(results[p], args.channels - channel, to + p * args.output.stride);
      });
    }
  }
}

}  // namespace veery::cpu::VEERY_TIER::widening
