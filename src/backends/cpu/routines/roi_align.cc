// ROI align as two stages: one checks the boxes, and so may throw; threads then share the other.
#include "ops/roi_align.h"

#include <cstring>

#include "backends/cpu/cpu_node.h"

namespace veery::cpu {
namespace {

using Region = ops::RoiAlign::Region;
using Tap = ops::RoiAlign::Tap;

class Regions final : public Routine {
 public:
  Regions(const ops::RoiAlign& op, const std::vector<TensorView>& inputs) : op_(op) {
    std::ranges::copy(inputs, inputs_.begin());
    traits = {.name = "regions", .calls_finish = false, .strided = false, .may_throw = true};
  }

  void run(const Task& task) const override {
    std::array inputs = inputs_;
    for (size_t i = 1; i < inputs.size() && inputs[i].type != nullptr; ++i) {
      inputs[i].data = task.inputs[i - 1].pixel(0);
    }
    for (int64_t box = task.pixels.begin; box < task.pixels.end; ++box) {
      const Region region = op_.region({inputs, {}}, box);
      std::memcpy(task.output.pixel(box), &region, sizeof region);
    }
  }

 private:
  ops::RoiAlign op_;
  std::array<TensorView, 3> inputs_{};
};

// The sums of `kCount` channels stay in registers over all taps.
template <int kCount>
void sum_taps(const std::byte* image, ptrdiff_t row_stride, ptrdiff_t pixel_stride,
              std::span<const Tap> rows, std::span<const Tap> columns, std::byte* output) {
  using Floats = float __attribute__((vector_size(std::min(kCount, 4) * sizeof(float))));
  constexpr int kVectors = kCount * sizeof(float) / sizeof(Floats);
  Floats sums[kVectors]{};
  for (const Tap& row : rows) {
    for (const Tap& column : columns) {
      const std::byte* from = image + row.position * row_stride + column.position * pixel_stride;
      const float weight = row.weight * column.weight;
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) {
        Floats values;
        std::memcpy(&values, from + i * sizeof(Floats), sizeof values);
        sums[i] += weight * values;
      }
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; ++i) {
    const Floats sum = sums[i];
    std::memcpy(output + i * sizeof(Floats), &sum, sizeof sum);
  }
}

class Sampling final : public Routine {
 public:
  Sampling(const ops::RoiAlign& op, const Shape& input, const Plane& output)
      : op_(op), input_(input) {
    traits = {.name = "roi_align",
              .cycles = static_cast<double>(output.pixels * (100 + 2 * output.channels)),
              .scratch_bytes = (input[1] + input[2]) * sizeof(Tap)};
  }

  void run(const Task& task) const override {
    const View& input = task.inputs[0];
    const ptrdiff_t row_stride = input_[2] * input.stride;
    const int64_t bytes = input_[3] * int64_t{sizeof(float)};
    auto* const room = reinterpret_cast<Tap*>(task.scratch);
    for (Range row{0, task.pixels.begin}; row.end < task.pixels.end;) {
      const int64_t index = row.end / op_.size[1];
      row = {row.end, std::min(task.pixels.end, (index + 1) * op_.size[1])};
      Region region;
      std::memcpy(&region, task.inputs[1].pixel(index / op_.size[0]), sizeof region);
      const std::byte* image = input.pixel(region.image * input_[1] * input_[2]);
      const std::span down = op_.taps(region, 0, index % op_.size[0], input_[1], room);
      for (int64_t pixel = row.begin; pixel < row.end; ++pixel) {
        const std::span across =
            op_.taps(region, 1, pixel - index * op_.size[1], input_[2], room + input_[1]);
        int64_t done = 0;
        const auto in_blocks = [&](const auto sum, int64_t step) {
          for (; done + step <= bytes; done += step) {
            sum(image + done, row_stride, input.stride, down, across,
                task.output.pixel(pixel) + done);
          }
        };
        in_blocks(sum_taps<32>, 128);
        in_blocks(sum_taps<4>, 16);
        in_blocks(sum_taps<1>, 4);
      }
      task.finish(row, task.columns);
    }
  }

 private:
  ops::RoiAlign op_;
  Shape input_;
};

void lower(Lowering& lowering, const Node& node, const ops::RoiAlign& op) {
  const ValueId input = node.inputs[0];
  const ValueId output = node.outputs[0];
  std::vector<PlaneId> boxes{lowering.raw_input(node.inputs[1])};
  if (node.input(2) != kNoValue) boxes.push_back(lowering.raw_input(node.inputs[2]));
  const PlaneId regions =
      lowering.add(std::make_unique<Regions>(op, lowering.plan().views(node.inputs)), boxes,
                   {lowering.shape(output)[0], sizeof(Region), 1});
  const Plane sums = Lowering::plane_for(lowering.shape(output), sizeof(float));
  const PlaneId image = lowering.to_float(lowering.input(input), lowering.type(input));
  const PlaneId result = lowering.add(std::make_unique<Sampling>(op, lowering.shape(input), sums),
                                      {image, regions}, sums);
  lowering.define(output, lowering.from_float(result, lowering.type(output)));
}

}  // namespace

std::unique_ptr<CpuNode> take_roi_align(const NodeContext& context) {
  const auto* op = context.node.op.as<ops::RoiAlign>();
  if (op == nullptr) return nullptr;
  context.require_real_values();
  return lowered_by([&node = context.node, op](Lowering& lowering) { lower(lowering, node, *op); });
}

}  // namespace veery::cpu
