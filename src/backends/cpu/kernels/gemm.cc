// The products of each dot, and the sums of rows and columns that integer ones need.
#include "backends/cpu/kernels/gemm.h"

namespace veery::cpu::VEERY_TIER {
namespace {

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

template <class D>
void add_integer_dot(KernelTable& table, Dot dot) {
  table.best_dot = dot;
  table.gemm[dot] = {multiply<D>, row_sums<D>, column_sums<D>, kPanelVectors};
  table.spin[dot] = spin<D>;
}

}  // namespace

void add_gemm_kernels(KernelTable& table) {
  table.gemm[kFloatDot] = {multiply<FloatDot>, nullptr, nullptr, kPanelVectors};
  table.spin[kFloatDot] = spin<FloatDot>;
  table.round_wide_sums = round_wide_sums;
  add_integer_dot<PairDot>(table, kPairDot);
#ifdef VEERY_VNNI
  add_integer_dot<ByteDot>(table, kByteDot);
#endif
}

}  // namespace veery::cpu::VEERY_TIER
