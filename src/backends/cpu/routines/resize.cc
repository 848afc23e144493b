// Bilinear and nearest-neighbour resizing.
#include <algorithm>

#include "backends/cpu/cpu_node.h"
#include "graph/fail.h"
#include "ops/image.h"

namespace veery::cpu {
namespace {

using Sample = ops::Resize::Sample;

class Resize : public Routine {
 public:
  std::optional<Range> reads(size_t /*input*/, Range band) const override {
    return Range{sample(band.begin / width()).low, sample(band.end / width() - 1).high + input_[2]};
  }

 protected:
  Resize(const KernelTable& kernels, const ops::Resize& resize, const Shape& input,
         const Shape& output)
      : kernels_(kernels), input_(input), charge_((output[1] + output[2]) * sizeof(Sample)) {
    rows_.reserve(output[1]);
    columns_.reserve(output[2]);
    for (int64_t y = 0; y < output[1]; ++y) rows_.push_back(resize.sample(y, input[1], output[1]));
    for (int64_t x = 0; x < output[2]; ++x)
      columns_.push_back(resize.sample(x, input[2], output[2]));
    traits.cycles = 3.0 * static_cast<double>(output.element_count()) / kernels.lanes;
    traits.pixel_granule = output[2];
  }

  int64_t width() const { return std::ssize(columns_); }
  int64_t channels() const { return input_[3]; }
  // The first pixels of the input rows behind a row of the output.
  Sample sample(int64_t row) const {
    const int64_t image = row / std::ssize(rows_) * input_[1];
    const Sample& own = rows_[row % std::ssize(rows_)];
    return {(image + own.low) * input_[2], (image + own.high) * input_[2], own.weight};
  }

  const KernelTable& kernels_;
  Shape input_;
  MemoryCharge charge_;
  std::vector<Sample> rows_;
  std::vector<Sample> columns_;
};

class Nearest final : public Resize {
 public:
  Nearest(const KernelTable& kernels, const ops::Resize& resize, const Shape& input,
          const Shape& output, const TensorType& type)
      : Resize(kernels, resize, input, output),
        pixel_bytes_(channels() * static_cast<int64_t>(size_of(type.dtype))) {
    traits.name = "resize_nearest";
    traits.calls_finish = false;
  }

  void run(const Task& task) const override {
    int64_t previous = -1;
    for (int64_t pixel = task.pixels.begin; pixel < task.pixels.end; pixel += width()) {
      const int64_t from = sample(pixel / width()).low;
      if (std::exchange(previous, from) == from) {
        kernels_.copy(
            {task.output.source(pixel - width()), width(), pixel_bytes_, task.output.target(pixel)},
            0);
        continue;
      }
      for (int64_t x = 0, end = 0; x < width(); x = end) {
        while (end < width() && columns_[end].low == columns_[x].low) ++end;
        kernels_.copy({{task.inputs[0].pixel(from + columns_[x].low), 0},
                       end - x,
                       pixel_bytes_,
                       task.output.target(pixel + x)},
                      0);
      }
    }
  }

 private:
  int64_t pixel_bytes_;
};

// Stretches each input row once, then blends pairs of those.
class Bilinear final : public Resize {
 public:
  Bilinear(const KernelTable& kernels, const ops::Resize& resize, const Shape& input,
           const Shape& output, const TensorType& from, const TensorType& to)
      : Resize(kernels, resize, input, output),
        stretch_(kernels.resize[storage_of(from)].blend_pixels),
        from_(affine_of(from)),
        blend_{.kernel = kernels.resize[storage_of(to)].blend_rows,
               .params = {.output_multiplier = 1.0F / to.scale(), .range = output_range(to)}},
        output_size_(static_cast<int64_t>(size_of(to.dtype))),
        row_bytes_(round_up(width() * channels() * 4, Buffer::kAlignment) + Buffer::kSlack) {
    traits.name = "resize_bilinear";
    traits.scratch_bytes = 2 * row_bytes_ + width() * sizeof(ResizeTap);
  }

  void run(const Task& task) const override {
    const View& input = task.inputs[0];
    auto* taps = reinterpret_cast<ResizeTap*>(task.scratch + 2 * row_bytes_);
    std::ranges::transform(columns_, taps, [&](const Sample& at) {
      return ResizeTap{at.low * input.stride, at.high * input.stride, at.weight};
    });
    std::array<int64_t, 2> held{-1, -1};
    const auto stretched = [&](int64_t first_pixel) {
      const int64_t slot = first_pixel / input_[2] % 2;
      std::byte* row = task.scratch + slot * row_bytes_;
      if (std::exchange(held[slot], first_pixel) != first_pixel) {
        stretch_(input.pixel(first_pixel), from_, taps, width(), channels(),
                 reinterpret_cast<float*>(row));
      }
      return PointwiseSource{row, channels() * 4, false};
    };
    const bool dense = task.output.stride == channels() * output_size_;
    PointwiseParams params = blend_.params;
    for (int64_t pixel = task.pixels.begin; pixel < task.pixels.end; pixel += width()) {
      const Sample rows = sample(pixel / width());
      params.alpha = rows.weight;
      blend_.kernel({dense ? 1 : width(), channels() * (dense ? width() : 1), stretched(rows.low),
                     stretched(rows.high), task.output.target(pixel)},
                    params);
      task.finish({pixel, pixel + width()}, task.columns);
    }
  }

 private:
  decltype(ResizeKernels::blend_pixels) stretch_;
  Affine from_;
  PointwiseOp blend_;
  int64_t output_size_;
  size_t row_bytes_;
};

void lower(Lowering& lowering, const Node& node, const ops::Resize& resize) {
  const ValueId input = node.inputs[0];
  const ValueId output = node.outputs[0];
  const Shape from = lowering.shape(input);
  const Shape to = lowering.shape(output);
  const KernelTable& kernels = lowering.kernels();
  PlaneId plane = lowering.input(input);
  if (!resize.bilinear) {
    return lowering.define(output, lowering.add(std::make_unique<Nearest>(kernels, resize, from, to,
                                                                          lowering.type(input)),
                                                {plane}, lowering.plane_for(output)));
  }
  // int16 goes through floats, with the same results.
  const TensorType floats;
  const bool widens =
      storage_of(lowering.type(input)) == kShort || storage_of(lowering.type(output)) == kShort;
  const TensorType& result = widens ? floats : lowering.type(output);
  if (widens) plane = lowering.to_float(plane, lowering.type(input));
  plane = lowering.add(std::make_unique<Bilinear>(kernels, resize, from, to,
                                                  widens ? floats : lowering.type(input), result),
                       {plane}, Lowering::plane_for(to, size_of(result.dtype)));
  lowering.define(output, widens ? lowering.from_float(plane, lowering.type(output)) : plane);
}

}  // namespace

std::unique_ptr<CpuNode> take_resize(const NodeContext& context) {
  const auto* resize = context.node.op.as<ops::Resize>();
  if (resize == nullptr) return nullptr;
  const TensorType& from = context.input(0).type;
  const TensorType& to = context.output().type;
  if (resize->bilinear) {
    context.require_real_values();
  } else {
    require_supported(from == to, "no kernel that changes the type as it resizes");
  }
  return lowered_by(
      [&node = context.node, resize](Lowering& lowering) { lower(lowering, node, *resize); });
}

}  // namespace veery::cpu
