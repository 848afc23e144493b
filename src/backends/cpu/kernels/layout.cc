// Copies and transposes, for data movement and for packing.
#include "backends/cpu/kernels/simd.h"

namespace veery::cpu::VEERY_TIER {
namespace {

void copy(const RowArgs& argument, uint8_t flip) {
  RowArgs args = argument;
  if (args.input.stride == args.columns && args.output.stride == args.columns) {
    args.columns *= args.rows;
    args.rows = 1;
  }
  const U8 mask = hn::Set(kU8, flip);
  for (int64_t row = 0; row < args.rows; ++row) {
    const std::byte* input = args.input.data + row * args.input.stride;
    std::byte* output = args.output.data + row * args.output.stride;
    for (int64_t at = 0; at < args.columns; at += kVectorBytes) {
      store_up_to(load_bytes(input + at) ^ mask, args.columns - at, output + at);
    }
  }
}

void widen(const RowArgs& argument) {
  RowArgs args = argument;
  if (args.input.stride == args.columns && args.output.stride == 2 * args.columns) {
    args.columns *= args.rows;
    args.rows = 1;
  }
  for (int64_t row = 0; row < args.rows; ++row) {
    const std::byte* input = args.input.data + row * args.input.stride;
    std::byte* output = args.output.data + row * args.output.stride;
    for (int64_t at = 0; at < args.columns; at += kVectorBytes / 2) {
      store_up_to(load_widened<uint8_t>(kI16, input + at), 2 * (args.columns - at),
                  output + 2 * at);
    }
  }
}

void list_rows(Source rows, int64_t count, const std::byte** table) {
  const hn::ScalableTag<int64_t> tag;
  constexpr int kCount = kLanes / 2;
  // Baseline x86 has no 64-bit multiply, so the first offsets are built from the stride's doubles.
  const auto lane = hn::Iota(tag, 0);
  auto addresses = hn::Set(tag, reinterpret_cast<intptr_t>(rows.data));
  VEERY_UNROLL for (int bit = 1; bit < kCount; bit *= 2) {
    addresses = addresses + hn::IfThenElseZero(hn::TestBit(lane, hn::Set(tag, bit)),
                                               hn::Set(tag, bit * rows.stride));
  }
  for (int64_t row = 0; row < count; row += kCount) {
    hn::StoreU(addresses, tag, as<int64_t>(table + row));
    addresses = addresses + hn::Set(tag, kCount * rows.stride);
  }
}

// A square of 128-bit rows is transposed by interleaving its two halves log2(side) times.
template <class T, bool kWhole>
VEERY_INLINE void transpose_square(Source input, int64_t rows, int64_t columns, Target output) {
  constexpr int kSide = 16 / sizeof(T);
  const hn::Full128<T> tag;
  hn::Vec<decltype(tag)> lines[kSide];
  VEERY_UNROLL for (int i = 0; i < kSide; ++i) {
    lines[i] =
        hn::LoadU(tag, as<T>(input.data + (kWhole ? i : smaller(i, rows - 1)) * input.stride));
  }
  VEERY_UNROLL for (int round = 0; round < __builtin_ctz(kSide); ++round) {
    hn::Vec<decltype(tag)> mixed[kSide];
    VEERY_UNROLL for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(tag, lines[i], lines[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(tag, lines[i], lines[i + kSide / 2]);
    }
    VEERY_UNROLL for (int i = 0; i < kSide; ++i) lines[i] = mixed[i];
  }
  VEERY_UNROLL for (int i = 0; i < kSide; ++i) {
    if (!kWhole && i >= columns) break;
    store_up_to(lines[i], kWhole ? 16 : rows * sizeof(T), output.data + i * output.stride);
  }
}

// Two to four rows that become dense pixels, as in a channel shuffle. The last vector overlaps.
template <class T, int kRows>
void interleave(const RowArgs& args) {
  constexpr int64_t kSide = 16 / sizeof(T);
  const hn::Full128<T> tag;
  for (int64_t next = 0; next < args.columns; next += kSide) {
    const int64_t column = smaller(next, args.columns - kSide);
    const auto line = [&](int row) VEERY_LAMBDA {
      return hn::LoadU(tag, as<T>(args.input.data + row * args.input.stride) + column);
    };
    T* const to = as<T>(args.output.data) + column * kRows;
    if constexpr (kRows == 2) hn::StoreInterleaved2(line(0), line(1), tag, to);
    if constexpr (kRows == 3) hn::StoreInterleaved3(line(0), line(1), line(2), tag, to);
    if constexpr (kRows == 4) hn::StoreInterleaved4(line(0), line(1), line(2), line(3), tag, to);
  }
}

template <class T>
void transpose(const RowArgs& argument) {
  const RowArgs args = argument;
  constexpr int64_t kSide = 16 / sizeof(T);
  if (args.columns >= kSide && args.output.stride == args.rows * int64_t{sizeof(T)}) {
    if (args.rows == 2) return interleave<T, 2>(args);
    if (args.rows == 3) return interleave<T, 3>(args);
    if (args.rows == 4) return interleave<T, 4>(args);
  }
  constexpr int64_t kBand = 64 / sizeof(T);  // Rows that fill a cache line of the output.
  for (int64_t band = 0; band < args.rows; band += kBand) {
    for (int64_t column = 0; column < args.columns; column += kSide) {
      for (int64_t row = band; row < smaller(band + kBand, args.rows); row += kSide) {
        const Source input{args.input.data + row * args.input.stride + column * sizeof(T),
                           args.input.stride};
        const Target output{args.output.data + column * args.output.stride + row * sizeof(T),
                            args.output.stride};
        if (row + kSide <= args.rows && column + kSide <= args.columns) {
          transpose_square<T, true>(input, kSide, kSide, output);
        } else {
          transpose_square<T, false>(input, args.rows - row, args.columns - column, output);
        }
      }
    }
  }
}

}  // namespace

void add_layout_kernels(KernelTable& table) {
  table.copy = copy;
  table.list_rows = list_rows;
  table.widen = widen;
  table.transpose[0] = transpose<uint8_t>;
  table.transpose[1] = transpose<uint16_t>;
  table.transpose[2] = transpose<uint32_t>;
  table.transpose[3] = transpose<uint64_t>;
}

}  // namespace veery::cpu::VEERY_TIER
