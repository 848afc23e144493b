// Products by 4-bit weights, which are unpacked in registers: with few rows, the time is that of
// reading the weights.
#include "backends/cpu/kernels/dot.h"

namespace veery::cpu::VEERY_TIER {
namespace {

constexpr int kVectors = kRegisters == 32 ? 4 : 2;
constexpr int kTileRows = kRegisters == 32 ? 3 : 2;

#if HWY_ARCH_ARM_A64 && !defined(__ARM_FEATURE_DOTPROD)
// Weights of their true size, so that two products fit in 16 bits.
struct SmallByteDot : ByteDot {
  VEERY_INLINE F32 floats(Sums sums) { return ByteDot::floats(sums * 16); }
  VEERY_INLINE Sums add(Sums sums, I32 inputs, I32 weights) {
    const int8x16_t a = bytes(inputs);
    const int8x16_t w = vshrq_n_s8(bytes(weights), 4);
    return vpadalq_s16(sums,
                       vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(w)), vmull_high_s8(a, w)));
  }
};
using NibbleDot = SmallByteDot;
#elif defined(VEERY_BYTE_DOT)
using NibbleDot = ByteDot;
#else
using NibbleDot = PairDot;
#endif

// Each weight comes out 16 times as large, which its scale undoes.
template <class D>
VEERY_INLINE void unpack(const std::byte* from, I32& low, I32& high) {
  const I32 both = D::load_panel(from);
  if constexpr (D::kDepth == 4) {
    const I32 mask = hn::BitCast(kI32, hn::Set(kU8, 0xf0));
    low = hn::ShiftLeft<4>(both) & mask;
    high = both & mask;
  } else {
    low = hn::BitCast(kI32, hn::ShiftRight<8>(hn::ShiftLeft<12>(hn::BitCast(kI16, both))));
    high = both & hn::BitCast(kI32, hn::Set(kI16, -16));
  }
}

template <class D, int kRows>
VEERY_INLINE void tile(const NibbleArgs& args, int64_t first) {
  const auto each = [](const auto& body) VEERY_LAMBDA {
    repeat<kVectors>([&](int v)
                         VEERY_LAMBDA { repeat<kRows>([&](int r) VEERY_LAMBDA { body(r, v); }); });
  };
  const std::byte* weights = args.panel + 2 * kVectors * kVectorBytes;
  const std::byte* inputs = args.input.data + first * args.input.stride;
  F32 totals[kRows][kVectors];
  each([&](int r, int v) VEERY_LAMBDA {
    const auto zero_point =
        static_cast<float>(args.row_quantization[first + r].zero_point - D::kInputOffset);
    totals[r][v] = splat(-zero_point) * load_floats(args.panel + (kVectors + v) * kVectorBytes);
  });
  for (int64_t block = 0; block < args.blocks; ++block) {
    const std::byte* scales = weights;
    weights += kVectors * kVectorBytes;
    typename D::Sums sums[kRows][kVectors];
    each([&](int r, int v) VEERY_LAMBDA { sums[r][v] = typename D::Sums{}; });
    for (int64_t word = 0; word < args.block_words; word += 2, inputs += 8) {
      repeat<kVectors>([&](int v) VEERY_LAMBDA {
        I32 low;
        I32 high;
        unpack<D>(weights, low, high);
        if (v * D::kWeightBytes % 64 == 0) __builtin_prefetch(weights + 2048);
        weights += D::kWeightBytes;
        repeat<kRows>([&](int r) VEERY_LAMBDA {
          const std::byte* row = inputs + r * args.input.stride;
          sums[r][v] =
              D::add(D::add(sums[r][v], D::broadcast(row), low), D::broadcast(row + 4), high);
        });
      });
    }
    each([&](int r, int v) VEERY_LAMBDA {
      totals[r][v] =
          hn::MulAdd(D::floats(sums[r][v]), load_floats(scales + v * kVectorBytes), totals[r][v]);
    });
  }
  const Writer<float> writer(args.range);
  each([&](int r, int v) VEERY_LAMBDA {
    if (v * kLanes >= args.columns) return;
    const F32 real = hn::MulAdd(totals[r][v], splat(args.row_quantization[first + r].scale),
                                load_floats(args.panel + v * kVectorBytes));
    writer.store<1>({real}, args.columns - v * kLanes,
                    args.output.data + (first + r) * args.output.stride + v * kVectorBytes);
  });
}

template <class D>
void multiply(const NibbleArgs& args) {
  int64_t first = 0;
  for (; first + kTileRows <= args.rows; first += kTileRows) tile<D, kTileRows>(args, first);
  for (; first < args.rows; ++first) tile<D, 1>(args, first);
}

}  // namespace

void add_nibble_kernels(KernelTable& table) {
  table.nibble_columns = kVectors * kLanes;
  table.multiply_nibbles = multiply<NibbleDot>;
}

}  // namespace veery::cpu::VEERY_TIER
