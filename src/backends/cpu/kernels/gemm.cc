// Matrix products: a tile of rows by vectors stays in registers over the whole depth.
#include "backends/cpu/kernels/dot.h"

namespace veery::cpu::VEERY_TIER {
namespace {

constexpr int kPanelVectors = kRegisters == 32 ? 4 : 2;

constexpr int tile_rows(int vectors) { return vectors == kPanelVectors ? 6 : kMostTileRows; }

template <class D, int kRows, int kVectors>
using Sums = typename D::Sums[kRows][kVectors];

template <class D, int kRows, int kVectors>
VEERY_INLINE void accumulate(const GemmArgs& args, int64_t first, const std::byte*& prefetch,
                             Sums<D, kRows, kVectors>& sums) {
  const std::byte* rows[kRows];
  repeat<kRows>([&](int r) VEERY_LAMBDA { rows[r] = args.rows[first + r]; });
  const std::byte* panel = args.weights;
  const ptrdiff_t prefetch_step = args.prefetch_step;
  int64_t segment = 0;
  do {
    ptrdiff_t offset = args.segments[segment];
    const ptrdiff_t end = offset + args.segment_words * 4;
    do {
      typename D::Vector weights[kVectors];
      repeat<kVectors>(
          [&](int v) VEERY_LAMBDA { weights[v] = D::load_panel(panel + v * D::kWeightBytes); });
      if constexpr (kVectors > 1) {
        __builtin_prefetch(prefetch, 0, 2);
        prefetch += prefetch_step;
      }
      repeat<kRows>([&](int r) VEERY_LAMBDA {
        const auto inputs = D::broadcast(rows[r] + offset);
        repeat<kVectors>([&](int v)
                             VEERY_LAMBDA { sums[r][v] = D::add(sums[r][v], inputs, weights[v]); });
      });
      panel += kVectors * D::kWeightBytes;
      offset += 4;
    } while (offset != end);
  } while (++segment != args.segment_count);
}

// `value(r, v)` gives the tile's result before the residual and the clamp.
template <class T, int kRows, int kVectors, class Value>
VEERY_INLINE void store(const GemmArgs& args, int64_t first, const Value& value) {
  const Writer<T> writer(args.range);
  const Source residual = args.residual;
  const Target output = args.output;
  const int64_t rows = args.row_count - first;
  const int64_t columns = args.columns;
  // Where narrow rows of bytes lie end to end, the tile is rounded and stored in whole vectors.
  if constexpr (sizeof(T) == 1 && kVectors < 4 && kRows * kVectors % 4 == 0) {
    if (rows >= kRows && columns == kVectors * kLanes && output.stride == columns) {
      repeat<kRows * kVectors / 4>([&](int i) VEERY_LAMBDA {
        const auto at = [&](int j) VEERY_LAMBDA {
          return value((4 * i + j) / kVectors, (4 * i + j) % kVectors);
        };
        hn::StoreU(writer.rounder()(at(0), at(1), at(2), at(3)), kU8,
                   as<uint8_t>(output.data + first * columns) + i * kVectorBytes);
      });
      return;
    }
  }
  repeat<kRows>([&](int r) VEERY_LAMBDA {
    if (r > 1 && r >= rows) return;
    F32 values[kVectors];
    repeat<kVectors>([&](int v) VEERY_LAMBDA { values[v] = value(r, v); });
    if (hwy::IsFloat<T>() && residual.data != nullptr) {
      const std::byte* addend = residual.data + (first + r) * residual.stride;
      repeat<kVectors>([&](int v) VEERY_LAMBDA {
        values[v] = values[v] + load_floats(addend + v * kVectorBytes);
      });
    }
    writer.store(values, columns, output.data + (first + r) * output.stride);
  });
}

// kPlain is for the common case of an integer product: 8-bit results and no row terms.
template <class D, bool kPlain, int kRows, int kVectors>
VEERY_INLINE void tile(const GemmArgs& args, int64_t first, const std::byte*& prefetch) {
  const auto initial = [&](int v) VEERY_LAMBDA {
    return D::load_sums(as<std::byte>(args.initial) + v * kVectorBytes);
  };
  Sums<D, kRows, kVectors> sums;
  repeat<kRows>([&](int r) VEERY_LAMBDA {
    repeat<kVectors>([&](int v) VEERY_LAMBDA { sums[r][v] = initial(v); });
  });
  accumulate<D, kRows, kVectors>(args, first, prefetch, sums);
  if constexpr (D::kDepth == 1) {
    store<float, kRows, kVectors>(args, first,
                                  [&](int r, int v) VEERY_LAMBDA { return sums[r][v]; });
  } else {
    const float* multipliers = args.multipliers;
    const int32_t* row_terms = args.row_terms;
    const auto total = [&](int r, int v) VEERY_LAMBDA {
      return kPlain ? sums[r][v] : sums[r][v] + row_terms[first + r];
    };
    if (kPlain || args.output_storage == kByte) {
      store<uint8_t, kRows, kVectors>(args, first, [&](int r, int v) VEERY_LAMBDA {
        return D::floats(total(r, v)) * load_floats(multipliers + v * kLanes);
      });
    } else if (D::kDepth == 2 && args.output_storage == kShort) {
      repeat<kRows>([&](int r) VEERY_LAMBDA {
        if (first + r >= args.row_count) return;
        auto* row = as<int32_t>(args.output.data + (first + r) * args.output.stride);
        repeat<kVectors>(
            [&](int v) VEERY_LAMBDA { hn::StoreU(D::words(sums[r][v]), kI32, row + v * kLanes); });
      });
    } else {
      store<float, kRows, kVectors>(args, first, [&](int r, int v) VEERY_LAMBDA {
        const Affine& row = args.row_quantization[first + r];
        const F32 scale = splat(row.scale) * load_floats(multipliers + v * kLanes);
        return D::floats(total(r, v) + initial(v) * (row.zero_point - 1)) * scale +
               load_floats(args.bias + v * kLanes);
      });
    }
  }
}

template <class D, bool kPlain, int kVectors>
HWY_NOINLINE void multiply_panel(const GemmArgs& args) {
  constexpr int kRows = tile_rows(kVectors);
  const std::byte* prefetch = args.prefetch;
  int64_t first = 0;
  for (; args.row_count - first > kRows / 2; first += kRows) {
    tile<D, kPlain, kRows, kVectors>(args, first, prefetch);
  }
  if (args.row_count - first > 1) {
    tile<D, kPlain, kRows / 2, kVectors>(args, first, prefetch);
  } else if (args.row_count - first == 1) {
    tile<D, kPlain, 1, kVectors>(args, first, prefetch);
  }
}

// Where there is a byte dot, the pair dot serves 16x8 products alone.
#ifdef VEERY_VNNI
template <class D>
constexpr bool kHasPlain = D::kDepth != 2;
#else
template <class D>
constexpr bool kHasPlain = true;
#endif

template <class D, int kVectors = kPanelVectors>
void multiply(const GemmArgs& args) {
  if constexpr (kVectors > 1) {
    if (args.columns <= (kVectors - 1) * kLanes) return multiply<D, kVectors - 1>(args);
  }
  if constexpr (D::kDepth > 1) {
    const bool plain = kHasPlain<D> && args.row_terms == nullptr && args.output_storage == kByte;
    if (!plain) return multiply_panel<D, false, kVectors>(args);
  }
  if constexpr (kHasPlain<D>) multiply_panel<D, true, kVectors>(args);
}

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
