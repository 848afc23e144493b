// The products of each dot, and the sums of rows and columns that integer ones need.
#include "backends/cpu/kernels/gemm.h"

namespace veery::cpu::VEERY_TIER {
namespace {

#if HWY_ARCH_ARM_A64
void row_sums(const GemmArgs& args, const std::byte* ones, int32_t factor, int32_t* row_terms) {
  for (int64_t row = 0; row < args.row_count; ++row) {
    uint32x4_t sums{};
    for (int64_t segment = 0; segment < args.segment_count; ++segment) {
      const std::byte* inputs = args.rows[row] + args.segments[segment];
      for (int64_t at = 0; at < 4 * args.segment_words; at += kVectorBytes) {
#ifdef __ARM_FEATURE_DOTPROD
        sums = vdotq_u32(sums, load_bytes(inputs + at).raw, load_bytes(ones + at).raw);
#else
        sums =
            vpadalq_u16(sums, vpaddlq_u8(load_bytes(inputs + at).raw * load_bytes(ones + at).raw));
#endif
      }
    }
    row_terms[row] = static_cast<int32_t>(vaddvq_u32(sums) * static_cast<uint32_t>(factor));
  }
}

// Sums the columns of a byte dot's panel, with the lines multiplied by each of kFactors in turn.
template <const auto& kFactors>
void column_sums(const std::byte* panel, int64_t words, int64_t vectors, int32_t* sums) {
  constexpr int kUnit = ByLane<ByteDot>::kUnitBytes;
  for (int64_t v = 0; v < vectors; ++v) {
    int32x4_t totals{};
    for (int64_t line = 0; line < 4 * words / kUnit; ++line) {
      const auto* from = as<int8_t>(panel + (line * vectors + v) * kLanes * kUnit);
      int16x8_t parts = vpaddlq_s8(vld1q_s8(from));
      if constexpr (kUnit == 8)
        parts = vpaddq_s16(parts, vpaddlq_s8(vld1q_s8(from + kVectorBytes)));
      if constexpr (kUnit >= 4) parts = vpaddq_s16(parts, parts);
      totals = vmlal_n_s16(totals, vget_low_s16(parts),
                           kFactors[line % (sizeof(kFactors) / sizeof(int16_t))]);
    }
    vst1q_s32(sums + v * kLanes, totals);
  }
}

constexpr int16_t kOnce[] = {1};

template <class D>
GemmKernels gemm_kernels() {
  GemmKernels kernels{multiply<D>, nullptr, nullptr, kPanelVectors, ByLane<D>::kUnitBytes};
  if constexpr (D::kDepth == 4) {
    kernels.row_sums = row_sums;
    kernels.column_sums = column_sums<kOnce>;
    if constexpr (D::kInputOffset != 0) kernels.shortfalls = column_sums<ByLane<D>::kOffsets>;
  }

  return kernels;
}

// The tile's multiply, and nothing else.
#if defined(__ARM_FEATURE_MATMUL_INT8)
#define VEERY_BYTE_MULTIPLY "usmmla %0.4s, %1.16b, %1.16b"
constexpr int kByteProducts = 32;
#elif defined(__ARM_FEATURE_DOTPROD)
#define VEERY_BYTE_MULTIPLY "sdot %0.4s, %1.16b, %1.4b[0]"
constexpr int kByteProducts = 16;
#else
#define VEERY_BYTE_MULTIPLY "smlsl %0.8h, %1.8b, %1.8b"
constexpr int kByteProducts = 8;
#endif

template <class D>
int64_t spin(int64_t rounds) {
  constexpr int kChains = 24;
  const int32x4_t operand{};
  int32x4_t sums[kChains];
  repeat<kChains>([&](int i) VEERY_LAMBDA { sums[i] = operand; });
  for (int64_t round = 0; round < rounds; ++round) {
    repeat<kChains>([&](int i) VEERY_LAMBDA {
      if constexpr (D::kDepth == 1) {
        asm volatile("fmla %0.4s, %1.4s, %1.s[0]" : "+w"(sums[i]) : "w"(operand));
      } else if constexpr (D::kDepth == 2) {
        asm volatile("smlal %0.4s, %1.4h, %1.4h" : "+w"(sums[i]) : "w"(operand));
      } else {
        asm volatile(VEERY_BYTE_MULTIPLY : "+w"(sums[i]) : "w"(operand));
      }
    });
  }
  return rounds * kChains * (D::kDepth == 4 ? kByteProducts : kLanes);
}
#else
template <class D>
void row_sums(const GemmArgs& args, const std::byte* ones, int32_t factor, int32_t* row_terms) {
  const int64_t vectors = (args.segment_words + kLanes - 1) / kLanes;
  for (int64_t row = 0; row < args.row_count; ++row) {
    typename D::Sums sums{};
    for (int64_t segment = 0; segment < args.segment_count; ++segment) {
      const std::byte* inputs = args.rows[row] + args.segments[segment];
      for (int64_t v = 0; v < vectors; ++v) {
        sums = D::add(sums, D::load(inputs + v * kVectorBytes),
                      D::load_panel(ones + v * D::kWeightBytes));
      }
    }
    row_terms[row] = hn::GetLane(hn::SumOfLanes(kI32, D::words(sums)) * hn::Set(kI32, factor));
  }
}

template <class D>
void column_sums(const std::byte* panel, int64_t words, int64_t vectors, int32_t* sums) {
  typename D::Sums totals[kPanelVectors] = {};
  for (int64_t word = 0; word < words; ++word, panel += vectors * D::kWeightBytes) {
    VEERY_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      if (v >= vectors) break;
      totals[v] = D::add(totals[v], D::ones(), D::load_panel(panel + v * D::kWeightBytes));
    }
  }
  VEERY_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
    if (v < vectors) hn::StoreU(D::words(totals[v]), kI32, sums + v * kLanes);
  }
}

template <class D>
GemmKernels gemm_kernels() {
  if constexpr (D::kDepth == 1) {
    return {multiply<D>, nullptr, nullptr, kPanelVectors, 4};
  } else {
    return {multiply<D>, row_sums<D>, column_sums<D>, kPanelVectors, D::kWeightBytes / kLanes};
  }
}

template <class D>
int64_t spin(int64_t rounds) {
  constexpr int kChains = 12;
  alignas(kVectorBytes) static constexpr std::byte kZeros[kVectorBytes] = {};
  auto operand = D::load(kZeros);
  typename D::Sums sums[kChains];
  VEERY_UNROLL for (auto& sum : sums) sum = D::load_sums(kZeros);
  for (int64_t round = 0; round < rounds; ++round) {
    VEERY_UNROLL for (auto& sum : sums) {
      asm volatile("" : "+v"(operand.raw));
      sum = D::add(sum, operand, operand);
    }
  }
  VEERY_UNROLL for (const auto& sum : sums) asm volatile("" : : "m"(sum));
  return rounds * kChains * kLanes * D::kDepth;
}
#endif

// Doubles hold the totals exactly.
void round_wide_sums(const WideSumArgs& argument) {
  const WideSumArgs args = argument;
  const hn::ScalableTag<double> doubles;
  const hn::Half<hn::ScalableTag<float>> half;
  const Writer<int16_t> writer(args.range);
  for (int64_t row = 0; row < args.rows; ++row) {
    const auto total = [&](int64_t column) VEERY_LAMBDA {
      auto sum = hn::LoadU(doubles, args.bias + column);
      const std::byte* part = args.sums.data + row * args.sums.stride + column * 4;
      for (int64_t i = 0; i < args.parts; ++i, part += args.part_stride) {
        sum = sum + load_widened<int32_t>(doubles, part);
      }
      return hn::DemoteTo(half, sum);
    };
    for (int64_t column = 0; column < args.columns; column += kLanes) {
      const F32 sums = hn::Combine(kF32, total(column + kLanes / 2), total(column));
      writer.store<1>({sums * load_floats(args.multipliers + column)}, args.columns - column,
                      args.output.data + row * args.output.stride + column * 2);
    }
  }
}

template <class D>
void add_dot(KernelTable& table, Dot dot) {
  table.best_dot = dot;
  table.gemm[dot] = gemm_kernels<D>();
  table.spin[dot] = spin<D>;
}

}  // namespace

void add_gemm_kernels(KernelTable& table) {
  table.round_wide_sums = round_wide_sums;
  add_dot<FloatDot>(table, kFloatDot);
  add_dot<PairDot>(table, kPairDot);
#ifdef VEERY_BYTE_DOT
  add_dot<ByteDot>(table, kByteDot);
#endif
}

}  // namespace veery::cpu::VEERY_TIER
