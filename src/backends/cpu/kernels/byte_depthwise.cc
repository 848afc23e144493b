// 8-bit depthwise convolution; byte_depthwise_args.h has the method.
#include "backends/cpu/byte_depthwise_args.h"
#include "backends/cpu/kernels/dot.h"

#if HWY_ARCH_ARM_A64
#include "backends/cpu/kernels/arm_depthwise.h"
#endif

namespace veery::cpu::VEERY_TIER {
namespace {

constexpr ptrdiff_t kPlaneBytes = kPlaneVectors * kVectorBytes;

template <class D>
VEERY_INLINE void store_words(const U8 (&rows)[D::kDepth], std::byte* to) {
  const auto put = [&](int plane, auto words) VEERY_LAMBDA {
    hn::StoreU(D::shifted(hn::BitCast(kI32, words)), kI32, as<int32_t>(to + plane * kPlaneBytes));
  };
  const auto halves = [](int half, U8 a, U8 b) VEERY_LAMBDA {
    return half == 0 ? hn::InterleaveLower(kU8, a, b) : hn::InterleaveUpper(kU8, a, b);
  };
  repeat<2>([&](int half) VEERY_LAMBDA {
    if constexpr (D::kDepth == 2) {
      const U8 pairs = halves(half, rows[0], rows[1]);
      put(2 * half, halves(0, pairs, hn::Zero(kU8)));
      put(2 * half + 1, halves(1, pairs, hn::Zero(kU8)));
    } else {
      const auto upper = hn::BitCast(kI16, halves(half, rows[0], rows[1]));
      const auto lower = hn::BitCast(kI16, halves(half, rows[2], rows[3]));
      put(2 * half, hn::InterleaveLower(kI16, upper, lower));
      put(2 * half + 1, hn::InterleaveUpper(kI16, upper, lower));
    }
  });
}

// Each store writes a whole vector, of which the next keeps `width` bytes.
template <class D>
VEERY_INLINE void interleave(const ByteDepthwiseArgs& args, int64_t channel, int64_t width) {
  alignas(kVectorBytes) std::byte outside[kVectorBytes];
  U8 padding[D::kDepth];
  repeat<D::kDepth>([&](int r) VEERY_LAMBDA { padding[r] = hn::Set(kU8, args.padding); });
  hn::Store(padding[0], kU8, as<uint8_t>(outside));
  const ptrdiff_t column_stride = args.stride * args.pixel_stride;
  const bool dense = column_stride == width;
  std::byte* planes = args.planes;
  for (int64_t group = 0; group < args.groups; ++group) {
    for (const ColumnRun* run = args.runs; run != args.runs + args.run_count; ++run) {
      const auto pad = [&](std::byte* to, const std::byte* end) VEERY_LAMBDA {
        for (; to < end; to += kVectorBytes) store_words<D>(padding, to);
      };
      std::byte* const start = planes + run->before * width;
      std::byte* const end = start + run->inside * width;
      const std::byte* from[D::kDepth];
      ptrdiff_t steps[D::kDepth];
      repeat<D::kDepth>([&](int r) VEERY_LAMBDA {
        const std::byte* row = args.rows[group * D::kDepth + r];
        from[r] = row == nullptr ? outside : row + run->first_inside * args.pixel_stride + channel;
        steps[r] = row == nullptr ? 0 : (dense ? kVectorBytes : column_stride);
      });
      pad(planes, start);
      for (std::byte* to = start; to < end; to += dense ? kVectorBytes : width) {
        U8 rows[D::kDepth];
        repeat<D::kDepth>([&](int r) VEERY_LAMBDA {
          rows[r] = load_bytes(from[r]);
          from[r] += steps[r];
        });
        store_words<D>(rows, to);
      }
      pad(end, end + run->after * width);
      planes += 4 * kPlaneBytes;
    }
  }
}

// Stores a vector of results that holds kVectorBytes / width pixels, or the `pixels` that are left.
VEERY_INLINE void store_narrow(U8 bytes, int64_t width, int64_t channels, int64_t pixels,
                               Target to) {
  alignas(kVectorBytes) uint8_t parts[2 * kVectorBytes];
  hn::Store(bytes, kU8, parts);
  const hn::Full128<uint8_t> block;
  for (int64_t at = 0; at < kVectorBytes && pixels > 0; at += width, --pixels) {
    for (int64_t channel = 0; channel < channels; channel += 16) {
      store_up_to(hn::Load(block, parts + at + channel), channels - channel, to.data + channel);
    }
    to.data += to.stride;
  }
}

// A tile is kRows output rows by kPlaces vectors of results, each from four vectors of sums.
template <class D, int kRows>
HWY_NOINLINE void convolve(const ByteDepthwiseArgs& argument) {
  constexpr int kPlaces = kRegisters / 8 / kRows;
  const ByteDepthwiseArgs args = argument;
  const ByteRounder rounder(args.range);
  const ptrdiff_t tap_bytes = args.weight_rows * 4 * kVectorBytes;
  const std::byte* chunk = args.weights;
  for (int64_t channel = 0; channel < args.channels; channel += kVectorBytes) {
    const int64_t channels = smaller(args.channels - channel, kVectorBytes);
    const bool fills_vectors = kVectorBytes == 16 || channels == kVectorBytes;
    const int64_t width = fills_vectors ? kVectorBytes : args.tail_width;
    const int64_t place_pixels = fills_vectors ? 1 : kVectorBytes / width;
    const bool is_dense = place_pixels == 1 || (args.output.stride == width && channels == width);
    interleave<D>(args, channel, width);
    const std::byte* planes = args.planes;
    for (int64_t first = 0; first < args.pixels; first += kPlaces * place_pixels) {
      typename D::Sums sums[kPlaces * kRows][4];
      repeat<4>([&](int v) VEERY_LAMBDA {
        const auto initial = D::load_sums(chunk + v * kVectorBytes);
        repeat<kPlaces * kRows>([&](int i) VEERY_LAMBDA { sums[i][v] = initial; });
      });
      const std::byte* packed = chunk + 8 * kVectorBytes;
      const TapPlace* tap = args.taps;
      do {
        const std::byte* words = planes + tap->run * 4 * kPlaneBytes + tap->column * width;
        repeat<4>([&](int v) VEERY_LAMBDA {
          typename D::Vector weights[kRows];
          repeat<kRows>([&](int r) VEERY_LAMBDA {
            weights[r] = D::load(packed + (4 * r + v) * kVectorBytes);
          });
          repeat<kPlaces>([&](int p) VEERY_LAMBDA {
            const auto column = D::load(words + v * kPlaneBytes + p * kVectorBytes);
            repeat<kRows>([&](int r) VEERY_LAMBDA {
              sums[p * kRows + r][v] = D::add(sums[p * kRows + r][v], column, weights[r]);
            });
          });
        });
        packed += tap_bytes;
      } while (++tap != args.taps + args.tap_count);

      U8 results[kPlaces * kRows];
      repeat<kPlaces * kRows>([&](int i) VEERY_LAMBDA {
        const auto steps = [&](int v) VEERY_LAMBDA {
          return D::floats(sums[i][v]) * load_floats(chunk + (4 + v) * kVectorBytes);
        };
        results[i] = rounder.by_blocks(steps(0), steps(1), steps(2), steps(3));
      });
      repeat<kPlaces * kRows>([&](int i) VEERY_LAMBDA {
        const int64_t pixel = first + i / kRows * place_pixels;
        if (pixel >= args.pixels) return;
        std::byte* to = args.output.data + i % kRows * args.output_row_stride +
                        pixel * args.output.stride + channel;
        if (HWY_LIKELY(is_dense))
          return store_up_to(results[i],
                             place_pixels == 1 ? channels : (args.pixels - pixel) * width, to);
        store_narrow(results[i], width, channels, args.pixels - pixel, {to, args.output.stride});
      });
      planes += kPlaces * kVectorBytes;
    }
    chunk += 8 * kVectorBytes + args.tap_count * tap_bytes;
  }
}

template <class D>
void byte_depthwise(const ByteDepthwiseArgs& args) {
  (args.output_rows == 2 ? convolve<D, 2> : convolve<D, 1>)(args);
}

template <class D>
constexpr ByteDepthwiseKernel kKernel{
    byte_depthwise<D>, D::kDepth, {D::kInputOffset, D::kInputOffset}};

}  // namespace

void add_byte_depthwise_kernels(KernelTable& table) {
#if HWY_ARCH_ARM_A64
  table.byte_depthwise[kPairDot] = {widening::convolve<widening::ShortWeights>, 1, {0, 0}};
#else
  table.byte_depthwise[kPairDot] = kKernel<PairDot>;
#endif
#if defined(VEERY_VNNI) || defined(__ARM_FEATURE_DOTPROD)
  table.byte_depthwise[kByteDot] = kKernel<ByteDot>;
#elif HWY_ARCH_ARM_A64
  table.byte_depthwise[kByteDot] = {widening::convolve<widening::ByteWeights>, 1, {128, 127}};
#endif
}

}  // namespace veery::cpu::VEERY_TIER
