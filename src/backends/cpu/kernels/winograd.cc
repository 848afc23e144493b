// The transforms of Winograd's F(2x2, 3x3) and F(4x4, 3x3), with the points 0, +-1 and +-2. Each is
// a one-dimensional transform applied down the columns of a tile and then along its rows.
#include "backends/cpu/kernels/simd.h"

namespace veery::cpu::VEERY_TIER {
namespace {

struct TwoByTwo {
  static constexpr int kOutputs = 2;
  static constexpr int kPoints = 4;

  VEERY_INLINE void weights(const F32 (&g)[3], F32 (&u)[4]) {
    const F32 ends = g[0] + g[2];
    u[0] = g[0];
    u[1] = (ends + g[1]) * splat(0.5F);
    u[2] = (ends - g[1]) * splat(0.5F);
    u[3] = g[2];
  }
  VEERY_INLINE void inputs(const F32 (&d)[4], F32 (&v)[4]) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }
  VEERY_INLINE void outputs(const F32 (&m)[4], F32 (&y)[2]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

struct FourByFour {
  static constexpr int kOutputs = 4;
  static constexpr int kPoints = 6;

  VEERY_INLINE void weights(const F32 (&g)[3], F32 (&u)[6]) {
    const F32 near = g[0] + g[2];
    const F32 far = hn::MulAdd(g[2], splat(4), g[0]);
    u[0] = g[0] * splat(0.25F);
    u[1] = (near + g[1]) * splat(-1.0F / 6);
    u[2] = (near - g[1]) * splat(-1.0F / 6);
    u[3] = hn::MulAdd(g[1], splat(2), far) * splat(1.0F / 24);
    u[4] = hn::NegMulAdd(g[1], splat(2), far) * splat(1.0F / 24);
    u[5] = g[2];
  }
  VEERY_INLINE void inputs(const F32 (&d)[6], F32 (&v)[6]) {
    const F32 even = hn::NegMulAdd(d[2], splat(4), d[4]);
    const F32 odd = hn::NegMulAdd(d[1], splat(4), d[3]);
    const F32 far_even = d[4] - d[2];
    const F32 far_odd = d[3] - d[1];
    v[0] = hn::MulAdd(d[0] - d[2], splat(4), far_even);
    v[1] = even + odd;
    v[2] = even - odd;
    v[3] = hn::MulAdd(far_odd, splat(2), far_even);
    v[4] = hn::NegMulAdd(far_odd, splat(2), far_even);
    v[5] = hn::NegMulAdd(far_odd, splat(4), d[5] - d[3]);
  }
  VEERY_INLINE void outputs(const F32 (&m)[6], F32 (&y)[4]) {
    const F32 near_sum = m[1] + m[2];
    const F32 near_difference = m[1] - m[2];
    const F32 far_sum = m[3] + m[4];
    const F32 far_difference = m[3] - m[4];
    y[0] = m[0] + near_sum + far_sum;
    y[1] = hn::MulAdd(far_difference, splat(2), near_difference);
    y[2] = hn::MulAdd(far_sum, splat(4), near_sum);
    y[3] = hn::MulAdd(far_difference, splat(8), near_difference + m[5]);
  }
};

// Reads `load(row, column)` of a kIn square, and gives `store(row, column, value)` a kOut square.
template <int kIn, int kOut, auto kTransform, class Load, class Store>
VEERY_INLINE void transform(const Load& load, const Store& store) {
  F32 halfway[kIn][kOut];
  repeat<kIn>([&](int row) VEERY_LAMBDA {
    F32 line[kIn];
    repeat<kIn>([&](int column) VEERY_LAMBDA { line[column] = load(row, column); });
    kTransform(line, halfway[row]);
  });
  repeat<kOut>([&](int column) VEERY_LAMBDA {
    F32 line[kIn];
    F32 result[kOut];
    repeat<kIn>([&](int row) VEERY_LAMBDA { line[row] = halfway[row][column]; });
    kTransform(line, result);
    repeat<kOut>([&](int row) VEERY_LAMBDA { store(row, column, result[row]); });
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

template <class F>
void transform_weights(Source taps, int64_t count, Target points) {
  for (int64_t at = 0; at < count * 4; at += kVectorBytes) {
    std::byte* to = points.data + at;
    transform<3, F::kPoints, F::weights>(
        [&](int row, int column)
            VEERY_LAMBDA { return load_floats(taps.data + (3 * row + column) * taps.stride + at); },
        [&](int, int, F32 value)
            VEERY_LAMBDA { hn::StoreU(value, kF32, as<float>(advance(to, points.stride))); });
  }
}

template <class F, bool kWhole>
VEERY_INLINE void transform_input_tile(const WinogradTile& tile) {
  for (int64_t at = 0; at < tile.channels * 4; at += kVectorBytes) {
    std::byte* to = tile.points.data + at;
    const std::byte* row_start = tile.corner + at;
    const std::byte* from = nullptr;
    transform<F::kPoints, F::kPoints, F::inputs>(
        [&](int row, int column) VEERY_LAMBDA {
          if (column == 0) from = advance(row_start, tile.row_stride);
          const std::byte* pixel = advance(from, tile.pixel_stride);
          const bool inside = kWhole || ((tile.rows >> row) & (tile.columns >> column) & 1) != 0;
          return inside ? load_floats(pixel) : hn::Zero(kF32);
        },
        [&](int, int, F32 value)
            VEERY_LAMBDA { hn::StoreU(value, kF32, as<float>(advance(to, tile.points.stride))); });
  }
}

template <class F>
void transform_input(const WinogradTile& argument) {
  const WinogradTile tile = argument;
  if ((tile.rows & tile.columns) == (1U << F::kPoints) - 1)
    return transform_input_tile<F, true>(tile);
  transform_input_tile<F, false>(tile);
}

// The other two transforms store their points column by column, so this one reads them transposed.
template <class F>
void transform_output(const WinogradTile& argument, const float* bias, const OutputRange& range) {
  const WinogradTile tile = argument;
  const Writer<float> writer(range);
  for (int64_t channel = 0; channel < tile.channels; channel += kLanes) {
    const std::byte* from = tile.points.data + channel * 4;
    std::byte* row_start = tile.corner + channel * 4;
    std::byte* to = nullptr;
    const F32 offset = load_floats(bias + channel);
    transform<F::kPoints, F::kOutputs, F::outputs>(
        [&](int, int) VEERY_LAMBDA { return load_floats(advance(from, tile.points.stride)); },
        [&](int column, int row, F32 value) VEERY_LAMBDA {
          if (column == 0) to = advance(row_start, tile.row_stride);
          std::byte* pixel = advance(to, tile.pixel_stride);
          if (((tile.rows >> row) & (tile.columns >> column) & 1) == 0) return;
          writer.store<1>({value + offset}, tile.channels - channel, pixel);
        });
  }
}

template <class F>
constexpr WinogradKernels kKernels{F::kOutputs, transform_weights<F>, transform_input<F>,
                                   transform_output<F>};

}  // namespace

void add_winograd_kernels(KernelTable& table) {
  table.winograd[0] = kKernels<TwoByTwo>;
  table.winograd[1] = kKernels<FourByFour>;
}

}  // namespace veery::cpu::VEERY_TIER
