// Matrix products: a tile of rows by vectors stays in registers over the whole depth.
#pragma once

#include "backends/cpu/kernels/dot.h"

#if HWY_ARCH_ARM_A64
#include "backends/cpu/kernels/arm_tile.h"
#endif

namespace veery::cpu::VEERY_TIER {

constexpr int kPanelVectors = kRegisters == 32 ? 4 : 2;

template <class D, int kRows, int kVectors>
using Sums = typename D::Sums[kRows][kVectors];

#if HWY_ARCH_X86
template <class D>
constexpr int tile_rows(int vectors) {
  return vectors == kPanelVectors ? 6 : kMostTileRows;
}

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
#endif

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

template <class D, int kRows, int kVectors>
VEERY_INLINE void store_sums(const GemmArgs& args, int64_t first,
                             const Sums<D, kRows, kVectors>& sums) {
  repeat<kRows>([&](int r) VEERY_LAMBDA {
    if (first + r >= args.row_count) return;
    auto* row = as<int32_t>(args.output.data + (first + r) * args.output.stride);
    repeat<kVectors>(
        [&](int v) VEERY_LAMBDA { hn::StoreU(D::words(sums[r][v]), kI32, row + v * kLanes); });
  });
}

// Where there is a byte dot, the pair dot serves 16x8 products alone.
#ifdef VEERY_BYTE_DOT
template <class D>
constexpr bool kOnlyWide = D::kDepth == 2;
#else
template <class D>
constexpr bool kOnlyWide = false;
#endif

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
  } else if constexpr (kOnlyWide<D>) {
    store_sums<D, kRows, kVectors>(args, first, sums);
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
      store_sums<D, kRows, kVectors>(args, first, sums);
    } else {
      store<float, kRows, kVectors>(args, first, [&](int r, int v) VEERY_LAMBDA {
        const Affine& row = args.row_quantization[first + r];
        const F32 scale = splat(row.scale) * load_floats(multipliers + v * kLanes);
        auto sum = total(r, v) + initial(v) * (row.zero_point - 1);
        if constexpr (D::kInputOffset != 0) sum += D::load_sums(args.shortfalls + v * kLanes);
        return D::floats(sum) * scale + load_floats(args.bias + v * kLanes);
      });
    }
  }
}

template <class D, bool kPlain, int kVectors>
static HWY_NOINLINE void multiply_panel(const GemmArgs& args) {
  constexpr int kRows = tile_rows<D>(kVectors);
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

template <class D, int kVectors = kPanelVectors>
static void multiply(const GemmArgs& args) {
  if constexpr (kVectors > 1) {
    if (args.columns <= (kVectors - 1) * kLanes) return multiply<D, kVectors - 1>(args);
  }
  if constexpr (D::kDepth > 1) {
    const bool plain = !kOnlyWide<D> && args.row_terms == nullptr && args.output_storage == kByte;
    if (!plain) return multiply_panel<D, false, kVectors>(args);
  }
  if constexpr (!kOnlyWide<D>) multiply_panel<D, true, kVectors>(args);
}

}  // namespace veery::cpu::VEERY_TIER
