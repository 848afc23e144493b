// Convolutions with one filter for each channel. Those that this leaves run as grouped products.
#include "backends/opencl/elementwise.h"
#include "backends/opencl/scaling.h"
#include "ops/product.h"

namespace veery::opencl {
namespace {

constexpr KernelName kDepthwise{"depthwise.cl", "depthwise"};
constexpr int64_t kMostByteTaps = 256;  // Then every sum is below 2^24, and exact in a float.

void lower(Lowering& lowering, const Weights& weights, Arithmetic arithmetic) {
  const Node& node = lowering.node();
  const ops::Conv& conv = *node.op.as<ops::Conv>();
  const Shape input = lowering.shape(node.inputs[0]);
  const Shape kernel = lowering.shape(node.inputs[1]);
  const DepthwiseArguments arguments{sweep_of(conv.window[0], input[1], kernel[1]),
                                     sweep_of(conv.window[1], input[2], kernel[2]), conv.groups,
                                     scaling_of(lowering, arithmetic, conv.groups)};
  const int64_t tiles = input[0] * arguments.y.output * divide_up(arguments.x.output, kTileRows);
  Launch launch = lowering.launch(kDepthwise, tiles * divide_up(conv.groups, kLanes),
                                  lowering.input(node.inputs[0]), arguments);
  launch.weights = weights;
  launch.job.weights = {kWeights, 0, kFloat};
  set_bias_and_rounding(lowering, launch.job, conv.groups, conv.clamp);
  add_with_epilogue(lowering, "depthwise", std::move(launch));
}

}  // namespace

std::optional<Routine> take_depthwise(const NodeContext& context) {
  const auto* conv = context.node.op.as<ops::Conv>();
  if (conv == nullptr || conv->groups == 1 || !context.input(1).constant) return std::nullopt;
  const Shape& kernel = context.input(1).shape;
  if (kernel.rank() != 4 || kernel[0] != conv->groups || kernel[3] != 1) return std::nullopt;
  const Arithmetic arithmetic = arithmetic_of(context, false);
  const int64_t taps = kernel[1] * kernel[2];
  if (arithmetic == kQuantized && taps > kMostByteTaps) return std::nullopt;
  for (const int axis : {0, 1}) require_small(conv->window[axis], kernel[axis + 1]);
  return Routine{
      {kDepthwise},
      [=](Lowering& lowering, const Weights& weights) { lower(lowering, weights, arithmetic); },
      Packing{{.depth = taps, .columns = conv->groups, .width = round_up(conv->groups, kLanes)},
              arithmetic == kQuantized ? Packing::Form::steps : Packing::Form::floats}};
}

}  // namespace veery::opencl
