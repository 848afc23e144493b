// Winograd's transforms in float32.
#include "backends/cpu/kernels/winograd.h"

namespace veery::cpu::VEERY_TIER {
namespace {

struct Floats {
  using Vector = F32;
  static constexpr int kCount = kLanes;
  static constexpr int kStoredBytes = 4;

  VEERY_INLINE F32 load_weights(const std::byte* from, int32_t /*zero_point*/) {
    return load_floats(from);
  }
  VEERY_INLINE F32 load_inputs(const std::byte* from) { return load_floats(from); }
  VEERY_INLINE F32 padding(uint8_t /*stored*/) { return hn::Zero(kF32); }
};

struct Small : TwoByTwo {
  VEERY_INLINE void weights(const F32 (&g)[3], F32 (&u)[4]) {
    const F32 ends = g[0] + g[2];
    u[0] = g[0];
    u[1] = (ends + g[1]) * splat(0.5F);
    u[2] = (ends - g[1]) * splat(0.5F);
    u[3] = g[2];
  }
};

struct Large : FourByFour {
  VEERY_INLINE void weights(const F32 (&g)[3], F32 (&u)[6]) {
    const F32 near = g[0] + g[2];
    const F32 far = scaled_add<4>(g[2], g[0]);
    u[0] = g[0] * splat(0.25F);
    u[1] = (near + g[1]) * splat(-1.0F / 6);
    u[2] = (near - g[1]) * splat(-1.0F / 6);
    u[3] = scaled_add<2>(g[1], far) * splat(1.0F / 24);
    u[4] = scaled_add<-2>(g[1], far) * splat(1.0F / 24);
    u[5] = g[2];
  }
};

// The other two transforms store their points column by column, so this one reads them transposed.
template <class F>
void transform_output(const WinogradTile& argument, const std::byte* bias,
                      const float* /*multipliers*/, const OutputRange& range) {
  const WinogradTile tile = argument;
  const Writer<float> writer(range);
  for (int64_t channel = 0; channel < tile.channels; channel += kLanes) {
    const std::byte* from = tile.points.data + channel * 4;
    std::byte* row_start = tile.corner + channel * 4;
    const F32 offset = load_floats(bias + channel * 4);
    transform<F32, F::kPoints, F::kOutputs, F::template outputs<F32>>(
        [&](int, int) VEERY_LAMBDA { return load_floats(advance(from, tile.points.stride)); },
        [&](int row, const F32(&values)[F::kOutputs]) VEERY_LAMBDA {
          for_each_pixel<F::kOutputs>(
              tile, row, row_start, [&](int i, std::byte* pixel) VEERY_LAMBDA {
                writer.store<1>({values[i] + offset}, tile.channels - channel, pixel);
              });
        });
  }
}

template <class F>
WinogradKernels kernels_of(const KernelTable& table) {
  return {F::kOutputs,
          INT64_MAX,
          INT32_MAX,
          transform_weights<F, Floats>,
          transform_input<F, Floats>,
          table.gemm[kFloatDot].multiply,
          transform_output<F>};
}

}  // namespace

void add_winograd_kernels(KernelTable& table) {
  table.winograd[kFloat][0] = kernels_of<Small>(table);
  table.winograd[kFloat][1] = kernels_of<Large>(table);
}

}  // namespace veery::cpu::VEERY_TIER
