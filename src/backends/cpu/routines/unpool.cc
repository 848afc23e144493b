// The positions of a pool's maxima, and unpooling.
#include "ops/unpool.h"

#include "backends/cpu/cpu_node.h"

namespace veery::cpu {
namespace {

template <class P>
class ByBands final : public Routine {
 public:
  ByBands(const P& primitive, ops::PixelBand::Loop loop, const Shape& input, const Plane& output)
      : primitive_(primitive), loop_(loop), input_(input) {
    traits = {.name = std::string(P::kName),
              .cycles = static_cast<double>(input.element_count() + output.pixels * input[3]) / 4,
              .strided = false};
  }

  void run(const Task& task) const override {
    constexpr int64_t kBlockPixels = 32;
    const auto floats = [&](int input) {
      return reinterpret_cast<const float*>(task.inputs[input].pixel(0));
    };
    for (int64_t begin = task.pixels.begin; begin < task.pixels.end; begin += kBlockPixels) {
      const int64_t end = std::min(task.pixels.end, begin + kBlockPixels);
      primitive_.compute({loop_,
                          input_,
                          {floats(0), floats(1)},
                          begin,
                          end,
                          reinterpret_cast<float*>(task.output.pixel(begin))});
      task.finish({begin, end}, task.columns);
    }
  }

 private:
  P primitive_;
  ops::PixelBand::Loop loop_;
  Shape input_;
};

template <class P>
std::unique_ptr<CpuNode> take(const Node& node, ops::PixelBand::Loop loop) {
  if (node.op.as<P>() == nullptr) return nullptr;
  return lowered_by([&node, loop](Lowering& lowering) {
    const Plane output = lowering.plane_for(node.outputs[0]);
    auto routine = std::make_unique<ByBands<P>>(*node.op.as<P>(), loop,
                                                lowering.shape(node.inputs[0]), output);
    lowering.define(
        node.outputs[0],
        lowering.add(std::move(routine),
                     {lowering.input(node.inputs[0]), lowering.input(node.inputs[1])}, output));
  });
}

}  // namespace

std::unique_ptr<CpuNode> take_unpool(const NodeContext& context) {
  auto positions = take<ops::PoolPositions>(context.node, context.kernels.positions.mark_matches);
  return positions ? std::move(positions)
                   : take<ops::Unpool>(context.node, context.kernels.positions.keep_matches);
}

}  // namespace veery::cpu
