// Float and int16 depthwise convolution. A tile is a run of output pixels by one or two vectors of
// channels; each input column is loaded once and meets every tap that needs it.
#include "backends/cpu/kernels/dot.h"

namespace veery::cpu::VEERY_TIER {
namespace {

constexpr int kPixels = 8;

// With dilation, a tile's pixels lie `spread` apart, so that they still share their inputs.
struct Tile {
  int64_t x;
  int64_t spread;
  int64_t count;
  int64_t first_channel;
};

// With more than one vector, all their channels exist.
template <class D, int kVectors>
VEERY_INLINE void store(const DepthwiseArgs& args, const Writer<typename D::Input>& writer,
                        const typename D::Sums (&sums)[kPixels][kVectors], int64_t channel,
                        int64_t count, Target output) {
  const int64_t channels = kVectors > 1 ? kVectors * kLanes : args.channels - channel;
  const auto next = [&]() VEERY_LAMBDA {
    std::byte* pixel = output.data;
    output.data += output.stride;
    asm("" : "+r"(output.data));  // One pointer, not eight offsets that spill.
    return pixel;
  };
  if constexpr (D::kDepth == 1) {
    repeat<kPixels>([&](int p) VEERY_LAMBDA {
      if (p < count) writer.store(sums[p], channels, next());
    });
  } else {
    repeat<kPixels>([&](int p) VEERY_LAMBDA {
      if (p < count) hn::StoreU(D::words(sums[p][0]), kI32, as<int32_t>(next()));
    });
  }
}

// With kTaps of 1 it takes any window, one tap at a time. kEdge tiles check each column.
template <class D, int kTaps, int kStride, bool kEdge, int kVectors>
HWY_NOINLINE void compute(const DepthwiseArgs& args, const Tile& tile) {
  using Input = typename D::Input;
  constexpr int kColumns = (kPixels - 1) * kStride + kTaps;
  const int64_t passes = kTaps == 1 ? args.taps : 1;
  const int64_t column_step = kTaps == 1 ? args.stride : args.dilation;
  const ptrdiff_t column_stride = column_step * args.pixel_stride;
  const int64_t first_column = tile.x * args.stride - args.before;
  const auto columns_inside = [&](int64_t first) {
    uint32_t mask = 0;
    for (int c = 0; c < kColumns; ++c) {
      const auto column = static_cast<uint64_t>(first + c * column_step);
      mask |= static_cast<uint32_t>(column < static_cast<uint64_t>(args.input_width)) << c;
    }
    return mask;
  };
  uint32_t inside = kEdge ? columns_inside(first_column) : 0;
  const Writer<Input> writer(args.range);
  const std::byte* channel_weights =
      args.weights + tile.first_channel / kLanes * args.weights_stride;
  Target output{args.output.data + tile.x * args.output.stride + 4 * tile.first_channel,
                tile.spread * args.output.stride};

  for (int64_t channel = tile.first_channel; channel < args.channels;
       channel += kVectors * kLanes) {
    typename D::Sums sums[kPixels][kVectors];
    repeat<kVectors>([&](int v) VEERY_LAMBDA {
      const auto initial = D::load_sums(as<int32_t>(args.initial) + channel + v * kLanes);
      repeat<kPixels>([&](int p) VEERY_LAMBDA { sums[p][v] = initial; });
    });
    const std::byte* packed = channel_weights;
    for (int64_t group = 0; group < args.groups; ++group) {
      const std::byte* rows[D::kDepth];
      VEERY_UNROLL for (int r = 0; r < D::kDepth; ++r) {
        rows[r] = args.rows[group * D::kDepth + r];
      }
      for (int64_t pass = 0; pass < passes; ++pass, packed += kTaps * kVectorBytes) {
        const int64_t first = first_column + pass * args.dilation;
        if (kEdge && kTaps == 1) inside = columns_inside(first);
        typename D::Vector weights[kTaps][kVectors];
        repeat<kTaps * kVectors>([&](int i) VEERY_LAMBDA {
          const int v = i % kVectors;
          weights[i / kVectors][v] =
              D::load(packed + i / kVectors * kVectorBytes + v * args.weights_stride);
        });
        ptrdiff_t offset = first * args.pixel_stride + channel * int64_t{sizeof(Input)};
        repeat<kColumns>([&](int c) VEERY_LAMBDA {
          // Keeps the compiler from hoisting every column's offset and test onto the stack.
          asm("" : "+r"(offset), "+r"(inside));
          typename D::Vector column[kVectors];
          const bool exists = !kEdge || HWY_LIKELY((inside >> c) & 1);
          repeat<kVectors>([&](int v) VEERY_LAMBDA {
            column[v] = exists ? D::load_column(rows, offset + v * kVectorBytes)
                               : hn::Zero(hn::DFromV<typename D::Vector>());
          });
          repeat<kVectors>([&](int v) VEERY_LAMBDA {
            asm(""
                : VEERY_VECTOR_REGISTER(
                    column[v].raw));  // One load, not one folded into each multiply.
            repeat<kTaps>([&](int t) VEERY_LAMBDA {
              const int p = (c - t) / kStride;
              if (c >= t && (c - t) % kStride == 0 && p < kPixels) {
                sums[p][v] = D::add(sums[p][v], column[v], weights[t][v]);
              }
            });
          });
          offset += column_stride;
        });
      }
    }
    store<D>(args, writer, sums, channel, kEdge ? tile.count : kPixels, output);
    channel_weights += kVectors * args.weights_stride;
    output.data += kVectors * kVectorBytes;
  }
}

template <class D, int kTaps, int kStride, int kVectors>
void sweep(const DepthwiseArgs& args, int64_t first_channel) {
  const int64_t spread = kTaps == 1 ? 1 : args.dilation;
  const int64_t reach = (kPixels - 1) * spread * args.stride + (args.taps - 1) * args.dilation;
  for (int64_t start = 0; start < args.output_width; start += kPixels * spread) {
    for (int64_t x = start; x < smaller(start + spread, args.output_width); ++x) {
      const int64_t left = args.output_width - x;
      const int64_t count = spread == 1 ? left : (left + spread - 1) / spread;
      const int64_t first = x * args.stride - args.before;
      if (count >= kPixels && first >= 0 && first + reach < args.input_width) {
        compute<D, kTaps, kStride, false, kVectors>(args, {x, spread, kPixels, first_channel});
      } else {
        compute<D, kTaps, kStride, true, kVectors>(args, {x, spread, count, first_channel});
      }
    }
  }
}

template <class D, int kVectors = 1>
void depthwise(const DepthwiseArgs& args, int64_t first_channel) {
  if (args.taps == 3 && args.stride == 1) return sweep<D, 3, 1, kVectors>(args, first_channel);
  if constexpr (sizeof(typename D::Input) != 2) {
    const bool stride_two = args.stride == 2 && args.dilation == 1;
    if (args.taps == 3 && stride_two) return sweep<D, 3, 2, kVectors>(args, first_channel);
    if (args.taps == 5 && args.stride == 1) return sweep<D, 5, 1, kVectors>(args, first_channel);
    if (args.taps == 5 && stride_two) return sweep<D, 5, 2, kVectors>(args, first_channel);
  }
  sweep<D, 1, 1, kVectors>(args, first_channel);
}

// On Arm, eight sums are too few to fill four pipes, and each address serves too little. So floats
// go two vectors at a time there, while that many channels are left.
template <class D>
void all_channels(const DepthwiseArgs& args) {
  int64_t done = 0;
  if constexpr (HWY_ARCH_ARM_A64 && D::kDepth == 1) {
    DepthwiseArgs pairs = args;
    done = pairs.channels = args.channels & -(int64_t{2} * kLanes);
    if (done > 0) depthwise<D, 2>(pairs, 0);
  }
  if (done < args.channels) depthwise<D>(args, done);
}

}  // namespace

void add_depthwise_kernels(KernelTable& table) {
  table.depthwise = all_channels<FloatDot>;
  table.depthwise_shorts = all_channels<ShortPairDot>;
}

}  // namespace veery::cpu::VEERY_TIER
