// The transforms of Winograd's F(2x2, 3x3) and F(4x4, 3x3), with the points 0, +-1 and +-2, that
// floats and integers share. Each is a one-dimensional transform applied down the columns of a tile
// and then along its rows.
#pragma once

#include "backends/cpu/kernels/simd.h"

namespace veery::cpu::VEERY_TIER {

// kFactor * a + b.
template <int kFactor>
VEERY_INLINE F32 scaled_add(F32 a, F32 b) {
  return hn::MulAdd(a, splat(kFactor), b);
}
template <int kFactor, class Integers>
VEERY_INLINE Integers scaled_add(Integers a, Integers b) {
  return kFactor > 0 ? b + a * kFactor : b - a * -kFactor;
}

struct TwoByTwo {
  static constexpr int kOutputs = 2;
  static constexpr int kPoints = 4;

  template <class V>
  VEERY_INLINE void inputs(const V (&d)[4], V (&v)[4]) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }
  template <class V>
  VEERY_INLINE void outputs(const V (&m)[4], V (&y)[2]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

struct FourByFour {
  static constexpr int kOutputs = 4;
  static constexpr int kPoints = 6;

  template <class V>
  VEERY_INLINE void inputs(const V (&d)[6], V (&v)[6]) {
    const V even = scaled_add<-4>(d[2], d[4]);
    const V odd = scaled_add<-4>(d[1], d[3]);
    const V far_even = d[4] - d[2];
    const V far_odd = d[3] - d[1];
    v[0] = scaled_add<4>(d[0] - d[2], far_even);
    v[1] = even + odd;
    v[2] = even - odd;
    v[3] = scaled_add<2>(far_odd, far_even);
    v[4] = scaled_add<-2>(far_odd, far_even);
    v[5] = scaled_add<-4>(far_odd, d[5] - d[3]);
  }
  template <class V>
  VEERY_INLINE void outputs(const V (&m)[6], V (&y)[4]) {
    const V near_sum = m[1] + m[2];
    const V near_difference = m[1] - m[2];
    const V far_sum = m[3] + m[4];
    const V far_difference = m[3] - m[4];
    y[0] = m[0] + near_sum + far_sum;
    y[1] = scaled_add<2>(far_difference, near_difference);
    y[2] = scaled_add<4>(far_sum, near_sum);
    y[3] = scaled_add<8>(far_difference, near_difference + m[5]);
  }
};

// Reads `load(row, column)` of a kIn square, and gives `store(column, values)` each column of a
// kOut square.
template <class V, int kIn, int kOut, void (*kTransform)(const V (&)[kIn], V (&)[kOut]), class Load,
          class Store>
VEERY_INLINE void transform(const Load& load, const Store& store) {
  V halfway[kIn][kOut];
  repeat<kIn>([&](int row) VEERY_LAMBDA {
    V line[kIn];
    repeat<kIn>([&](int column) VEERY_LAMBDA { line[column] = load(row, column); });
    kTransform(line, halfway[row]);
  });
  repeat<kOut>([&](int column) VEERY_LAMBDA {
    V line[kIn];
    V result[kOut];
    repeat<kIn>([&](int row) VEERY_LAMBDA { line[row] = halfway[row][column]; });
    kTransform(line, result);
    store(column, result);
  });
}

// Walks over a tile's points with one pointer, where the compiler would keep an offset for each.
template <class Byte>
VEERY_INLINE Byte* advance(Byte*& pointer, ptrdiff_t stride) {
  Byte* current = pointer;
  pointer += stride;
  asm("" : "+r"(pointer));
  return current;
}

template <class V, int kCount>
VEERY_INLINE void store_points(const V (&values)[kCount], std::byte*& to, ptrdiff_t stride) {
  repeat<kCount>(
      [&](int i) VEERY_LAMBDA { __builtin_memcpy(advance(to, stride), &values[i], sizeof(V)); });
}

// N gives the numbers: a Vector of kCount of them, and how to load one.
template <class F, class N>
static void transform_weights(Source taps, int32_t zero_point, int64_t count, Target points) {
  using V = typename N::Vector;
  for (int64_t at = 0; at < count; at += N::kCount) {
    std::byte* to = points.data + at / N::kCount * kVectorBytes;
    const std::byte* from = taps.data + at * N::kStoredBytes;
    transform<V, 3, F::kPoints, F::weights>(
        [&](int, int)
            VEERY_LAMBDA { return N::load_weights(advance(from, taps.stride), zero_point); },
        [&](int, const V(&values)[F::kPoints])
            VEERY_LAMBDA { store_points(values, to, points.stride); });
  }
}

template <class F, class N, bool kWhole>
VEERY_INLINE void transform_input_tile(const WinogradTile& tile) {
  using V = typename N::Vector;
  const V padding = N::padding(tile.padding);
  for (int64_t at = 0; at < tile.channels; at += N::kCount) {
    std::byte* to = tile.points.data + at * (kVectorBytes / N::kCount);
    const std::byte* row_start = tile.corner + at * N::kStoredBytes;
    const std::byte* from = nullptr;
    transform<V, F::kPoints, F::kPoints, F::template inputs<V>>(
        [&](int row, int column) VEERY_LAMBDA {
          if (column == 0) from = advance(row_start, tile.row_stride);
          const std::byte* pixel = advance(from, tile.pixel_stride);
          const bool inside = kWhole || ((tile.rows >> row) & (tile.columns >> column) & 1) != 0;
          return inside ? N::load_inputs(pixel) : padding;
        },
        [&](int, const V(&values)[F::kPoints])
            VEERY_LAMBDA { store_points(values, to, tile.points.stride); });
  }
}

template <class F, class N>
static void transform_input(const WinogradTile& argument) {
  const WinogradTile tile = argument;
  if ((tile.rows & tile.columns) == (1U << F::kPoints) - 1)
    return transform_input_tile<F, N, true>(tile);
  transform_input_tile<F, N, false>(tile);
}

// Calls `store(i, address)` for each pixel of a row of the tile that exists.
template <int kCount, class Store>
VEERY_INLINE void for_each_pixel(const WinogradTile& tile, int row, std::byte*& row_start,
                                 const Store& store) {
  std::byte* to = advance(row_start, tile.row_stride);
  repeat<kCount>([&](int i) VEERY_LAMBDA {
    std::byte* pixel = advance(to, tile.pixel_stride);
    if (((tile.rows >> row) & (tile.columns >> i) & 1) != 0) store(i, pixel);
  });
}

}  // namespace veery::cpu::VEERY_TIER
