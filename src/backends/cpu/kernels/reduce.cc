// Sums and extremes, across pixels (pooling, means over an image) or along rows.
#include "backends/cpu/kernels/fold.h"

namespace veery::cpu::VEERY_TIER {
namespace {

template <class T, Fold kFold, int kVectors>
VEERY_INLINE void fold_window(const WindowArgs& args, const std::byte* input, int64_t channels,
                              std::byte* output) {
  using F = Folder<T, kFold>;
  constexpr int64_t kStep = F::kCount * sizeof(T);
  typename F::Vector totals[kVectors];
  VEERY_UNROLL for (auto& total : totals) total = F::neutral();
  for (int64_t y = 0; y < args.height; ++y, input += args.row_stride) {
    const std::byte* pixel = input;
    for (int64_t left = args.width; left > 0; left -= kRunLength) {
      typename F::Vector run[kVectors];
      VEERY_UNROLL for (auto& total : run) total = F::neutral();
      for (int64_t x = smaller(left, kRunLength); x > 0; --x, pixel += args.pixel_stride) {
        VEERY_UNROLL for (int v = 0; v < kVectors; ++v) {
          run[v] = F::fold(run[v], F::load(pixel + v * kStep));
        }
      }
      VEERY_UNROLL for (int v = 0; v < kVectors; ++v) totals[v] = F::fold(totals[v], run[v]);
    }
  }
  VEERY_UNROLL for (int v = 0; v < kVectors; ++v) {
    F::store(totals[v], args.result, channels - v * F::kCount, output + v * kStep);
  }
}

template <class T, Fold kFold>
void fold_windows(const WindowArgs& argument) {
  const WindowArgs args = argument;
  constexpr int64_t kCount = Folder<T, kFold>::kCount;
  for (int64_t i = 0; i < args.count; ++i) {
    const std::byte* input = args.input.data + i * args.input.stride;
    std::byte* output = args.output.data + i * args.output.stride;
    for (int64_t left = args.channels; left > 0;) {
      int64_t done = kCount;
      if (left > 3 * kCount) {
        fold_window<T, kFold, 4>(args, input, left, output);
        done *= 4;
      } else if (left > kCount) {
        fold_window<T, kFold, 2>(args, input, left, output);
        done *= 2;
      } else {
        fold_window<T, kFold, 1>(args, input, left, output);
      }
      left -= done;
      input += done * sizeof(T);
      output += done * sizeof(T);
    }
  }
}

// Folds `load(offset in elements)` over a row, and leaves the result in the first lane.
template <class F, class Load>
VEERY_INLINE typename F::Vector fold_row(int64_t columns, const Load& load) {
  auto total = F::neutral();
  int64_t at = 0;
  while (columns - at >= 2 * F::kCount) {
    auto even = F::neutral();
    auto odd = F::neutral();
    const int64_t end = smaller(columns, at + kRunLength * F::kCount);
    for (; end - at >= 2 * F::kCount; at += 2 * F::kCount) {
      even = F::fold(even, load(at));
      odd = F::fold(odd, load(at + F::kCount));
    }
    total = F::fold(total, F::fold(even, odd));
  }
  for (; at < columns; at += F::kCount) {
    const auto inside = hn::FirstN(typename F::Tag(), smaller(columns - at, F::kCount));
    total = F::fold(total, hn::IfThenElse(inside, load(at), F::neutral()));
  }
  return F::across(total);
}

template <class T, Fold kFold>
VEERY_INLINE auto fold_elements(const std::byte* row, int64_t columns) {
  using F = Folder<T, kFold>;
  return fold_row<F>(columns,
                     [&](int64_t at) VEERY_LAMBDA { return F::load(row + at * sizeof(T)); });
}

template <class T, Fold kFold>
void fold_rows(const RowArgs& args, const FoldResult& result) {
  for (int64_t row = 0; row < args.rows; ++row) {
    const auto total =
        fold_elements<T, kFold>(args.input.data + row * args.input.stride, args.columns);
    Folder<T, kFold>::store(total, result, 1, args.output.data + row * args.output.stride);
  }
}

template <class T>
void best_rows(Source input, int64_t rows, int64_t columns, float sign, int32_t* best) {
  for (int64_t column = 0; column < columns; column += kLanes) {
    const std::byte* from = input.data + column * sizeof(T);
    F32 record = load_stored<T>(from) * splat(sign);
    I32 holder = hn::Zero(kI32);
    for (int64_t row = 1; row < rows; ++row) {
      const F32 value = load_stored<T>(from + row * input.stride) * splat(sign);
      holder = hn::IfThenElse(hn::RebindMask(kI32, value > record),
                              hn::Set(kI32, static_cast<int32_t>(row)), holder);
      record = greater(value, record);
    }
    store_up_to(holder, (columns - column) * 4, best + column);
  }
}

void extremes(const float* values, int64_t count, float* lowest, float* highest) {
  *lowest = hn::GetLane(fold_elements<float, kMin>(as<std::byte>(values), count));
  *highest = hn::GetLane(fold_elements<float, kMax>(as<std::byte>(values), count));
}

template <class T>
constexpr ReduceKernels kReduceKernels{
    {fold_windows<T, kSum>, fold_windows<T, kMax>, fold_windows<T, kMin>},
    {fold_rows<T, kSum>, fold_rows<T, kMax>, fold_rows<T, kMin>},
    best_rows<T>};

}  // namespace

void add_reduce_kernels(KernelTable& table) {
  table.reduce[kFloat] = kReduceKernels<float>;
  table.reduce[kByte] = kReduceKernels<uint8_t>;
  table.extremes = extremes;
}

}  // namespace veery::cpu::VEERY_TIER
