// The largest floats of each row. A cheap bound leaves few more than k to sort, whatever their
// order; a second stage then fetches the values.
#include <algorithm>

#include "backends/cpu/cpu_node.h"
#include "graph/fail.h"
#include "ops/ordering.h"

namespace veery::cpu {
namespace {

class TopPositions final : public Routine {
 public:
  TopPositions(const KernelTable& kernels, const Plane& input, int64_t k)
      : kernels_(kernels), length_(input.channels), room_(length_ + kernels.lanes), k_(k) {
    traits = {.name = "top_k",
              .cycles = static_cast<double>(input.pixels * (length_ + 200 * k + 600)) / 2,
              .scratch_bytes = static_cast<size_t>(16 * room_),
              .calls_finish = false};
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override { return band; }

  void run(const Task& task) const override {
    auto* ranked = reinterpret_cast<uint64_t*>(task.scratch);
    auto* keys = reinterpret_cast<int32_t*>(ranked + room_);
    int32_t* candidates = keys + room_;
    for (int64_t row = task.pixels.begin; row < task.pixels.end; ++row) {
      const int64_t count = kernels_.positions.top_candidates(
          reinterpret_cast<const float*>(task.inputs[0].pixel(row)), length_, k_, keys, candidates);
      uint64_t* end = std::transform(candidates, candidates + count, ranked, [&](uint32_t at) {
        return static_cast<uint64_t>(int64_t{INT32_MAX} - keys[at]) << 32 | at;
      });
      if (count > 2 * k_) {
        std::nth_element(ranked, ranked + k_, end);
        end = ranked + k_;
      }
      std::sort(ranked, end);
      std::transform(ranked, ranked + k_, reinterpret_cast<int32_t*>(task.output.pixel(row)),
                     [](uint64_t entry) { return static_cast<int32_t>(entry); });
    }
  }

 private:
  const KernelTable& kernels_;
  int64_t length_;
  int64_t room_;
  int64_t k_;
};

// The inputs are the rows and the positions in each.
class Pick final : public Routine {
 public:
  explicit Pick(const Plane& output) {
    traits = {.name = "pick", .cycles = static_cast<double>(output.pixels * output.channels)};
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override { return band; }

  void run(const Task& task) const override {
    for (int64_t row = task.pixels.begin; row < task.pixels.end; ++row) {
      const auto* values = reinterpret_cast<const float*>(task.inputs[0].pixel(row));
      const auto* positions = reinterpret_cast<const int32_t*>(task.inputs[1].pixel(row));
      std::transform(positions, positions + task.columns.size(),
                     reinterpret_cast<float*>(task.output.pixel(row)),
                     [&](int32_t position) { return values[position]; });
    }
    task.finish(task.pixels, task.columns);
  }
};

}  // namespace

std::unique_ptr<CpuNode> take_top_k(const NodeContext& context) {
  const Node& node = context.node;
  if (node.op.as<ops::TopK>() == nullptr) return nullptr;
  require_supported(context.input(0).type.dtype == DType::float32 &&
                        context.graph.values[node.outputs[1]].type.dtype == DType::int32,
                    "only float32 values with int32 positions have a kernel");
  return lowered_by([&node](Lowering& lowering) {
    const PlaneId input = lowering.input(node.inputs[0]);
    const Plane output = lowering.plane_for(node.outputs[0]);
    const PlaneId positions = lowering.add(
        std::make_unique<TopPositions>(lowering.kernels(), lowering.plane(input), output.channels),
        {input}, output);
    lowering.define(node.outputs[1], positions);
    lowering.define(node.outputs[0],
                    lowering.add(std::make_unique<Pick>(output), {input, positions}, output));
  });
}

}  // namespace veery::cpu
