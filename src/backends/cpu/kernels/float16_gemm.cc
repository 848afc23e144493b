// Products in half precision, on the Arm tiers that have it, used only where the caller asks.
#include "backends/cpu/kernels/gemm.h"

namespace veery::cpu::VEERY_TIER {

#ifdef __ARM_FEATURE_FP16_VECTOR_ARITHMETIC
namespace {

struct HalfDot : FloatDot {};

void narrow(const PointwiseBlock& argument, const PointwiseParams& /*params*/) {
  const PointwiseBlock block = argument;
  for (int64_t row = 0; row < block.rows; ++row) {
    const std::byte* input = block.a.data + row * block.a.stride;
    for (int64_t at = 0; at < block.columns; at += 2 * kLanes) {
      const float16x8_t halves = vcvt_high_f16_f32(vcvt_f16_f32(load_floats(input + 4 * at).raw),
                                                   load_floats(input + 4 * (at + kLanes)).raw);
      store_up_to(U8{vreinterpretq_u8_f16(halves)}, 2 * (block.columns - at),
                  block.output.data + row * block.output.stride + 2 * at);
    }
  }
}

}  // namespace

// A register holds the sums of eight columns. They move into float32 after each short run, so the
// error does not grow with the depth.
template <>
struct ByLane<HalfDot> : LaneDefaults {
  static constexpr int kUnitBytes = 2;
  static constexpr int kWideRows = 8;
  static constexpr bool kOwnSums = true;
  static constexpr ptrdiff_t kRunBytes = 256;

  template <int kRows, int kVectors>
  VEERY_INLINE void accumulate(const GemmArgs& args, int64_t first, const std::byte*& prefetch,
                               F32 (&sums)[kRows][kVectors]) {
    constexpr int kParts = (kVectors + 1) / 2;
    Walk<HalfDot, kRows, kVectors> walk(args, first, kRows, prefetch);
    for (int64_t segment = 0; segment < args.segment_count; ++segment) {
      const ptrdiff_t end = args.segments[segment] + 4 * args.segment_words;
      for (ptrdiff_t offset = args.segments[segment]; offset < end; offset += kRunBytes) {
        float16x8_t run[kRows][kParts];
        repeat<kRows * kParts>([&](int i)
                                   VEERY_LAMBDA { run[i / kParts][i % kParts] = float16x8_t{}; });
        walk.add(run, offset, smaller(end, offset + kRunBytes));
        repeat<kRows * kVectors>([&](int i) VEERY_LAMBDA {
          const int v = i % kVectors;
          const float16x8_t both = run[i / kVectors][v / 2];
          F32& sum = sums[i / kVectors][v];
          sum = sum + F32{v % 2 == 0 ? vcvt_f32_f16(vget_low_f16(both)) : vcvt_high_f32_f16(both)};
        });
      }
    }
  }

  template <int kWords, int kVectors, int kRows, int kParts>
  VEERY_INLINE void add(float16x8_t (&run)[kRows][kParts], I32 (&inputs)[kRows],
                        const std::byte* panel) {
    for_each_load<2 * kWords, kVectors * kVectorBytes / 2>(
        panel, [&]<int kLane, int kPart>(int8x16_t weights) VEERY_LAMBDA {
          repeat<kRows>([&](int r) VEERY_LAMBDA {
            VEERY_BY_LANE("fmla %0.8h, %1.8h, %2.h", run[r][kPart], weights, "x", inputs[r].raw,
                          kLane);
          });
        });
  }
};
#endif

void add_float16_kernels([[maybe_unused]] KernelTable& table) {
#ifdef __ARM_FEATURE_FP16_VECTOR_ARITHMETIC
  table.gemm[kHalfDot] = {multiply<HalfDot>, nullptr, nullptr, kPanelVectors,
                          ByLane<HalfDot>::kUnitBytes};
  table.pointwise.to_float16 = narrow;
#endif
}

}  // namespace veery::cpu::VEERY_TIER
