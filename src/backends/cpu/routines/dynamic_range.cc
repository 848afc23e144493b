#include "backends/cpu/routines/dynamic_range.h"

#include <algorithm>
#include <cstring>

namespace veery::cpu {
namespace {

class FindScales final : public Routine {
 public:
  FindScales(const KernelTable& kernels, const Plane& input, int64_t pixels_per_scale)
      : kernels_(kernels), span_(pixels_per_scale), channels_(input.channels) {
    traits = {.name = "range",
              .cycles = static_cast<double>(input.pixels * input.channels) / kernels.lanes,
              .calls_finish = false,
              .strided = false};
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override {
    return Range{band.begin * span_, band.end * span_};
  }

  void run(const Task& task) const override {
    for (int64_t at = task.pixels.begin; at < task.pixels.end; ++at) {
      float lowest = 0;
      float highest = 0;
      kernels_.extremes(reinterpret_cast<const float*>(task.inputs[0].pixel(at * span_)),
                        span_ * channels_, &lowest, &highest);
      const auto [scale, zero_point] = ops::DynamicQuantization::covering(lowest, highest);
      *reinterpret_cast<Affine*>(task.output.pixel(at)) = {scale, zero_point};
    }
  }

 private:
  const KernelTable& kernels_;
  int64_t span_;
  int64_t channels_;
};

class Quantize final : public Routine {
 public:
  Quantize(const KernelTable& kernels, const Plane& input, int64_t pixels_per_scale)
      : kernel_(kernels.pointwise.quantize[kByte]), span_(pixels_per_scale) {
    traits = {.name = "quantize",
              .cycles = 2.0 * static_cast<double>(input.pixels * input.channels) / kernels.lanes,
              .calls_finish = false,
              .strided = false};
  }

  std::optional<Range> reads(size_t input, Range band) const override {
    return input == 0 ? band : Range{band.begin / span_, divide_up(band.end, span_)};
  }

  void run(const Task& task) const override {
    for (int64_t pixel = task.pixels.begin, end = 0; pixel < task.pixels.end; pixel = end) {
      end = std::min(task.pixels.end, (pixel / span_ + 1) * span_);
      const auto& affine = *reinterpret_cast<const Affine*>(task.inputs[1].pixel(pixel / span_));
      kernel_({.rows = 1,
               .columns = (end - pixel) * task.columns.size(),
               .a = {task.inputs[0].pixel(pixel), 0, false},
               .output = task.output.target(pixel)},
              {.output_multiplier = 1.0F / affine.scale, .range = {0, 255, affine.zero_point}});
    }
  }

 private:
  PointwiseKernel kernel_;
  int64_t span_;
};

}  // namespace

std::pair<PlaneId, PlaneId> quantize_dynamically(Lowering& lowering, PlaneId input,
                                                 int64_t pixels_per_scale) {
  const auto [entry, is_new] =
      lowering.dynamically_quantized.try_emplace({input, pixels_per_scale});
  if (!is_new) return entry->second;
  const Plane plane = lowering.plane(input);
  const PlaneId scales =
      lowering.add(std::make_unique<FindScales>(lowering.kernels(), plane, pixels_per_scale),
                   {input}, {plane.pixels / pixels_per_scale, 1, sizeof(Affine)});
  const PlaneId bytes =
      lowering.add(std::make_unique<Quantize>(lowering.kernels(), plane, pixels_per_scale),
                   {input, scales}, {plane.pixels, plane.channels, 1});
  return entry->second = {bytes, scales};
}

}  // namespace veery::cpu
