// Pooling and resizing.
#include "ops/image.h"

#include "backends/opencl/elementwise.h"
#include "backends/opencl/reduction.h"
#include "backends/opencl/routine.h"

namespace veery::opencl {
namespace {

constexpr KernelName kPool{"image.cl", "pool"};
constexpr KernelName kResize{"image.cl", "resize"};

int64_t items_for(const Shape& output) {
  return output.product(0, 3) * divide_up(output[3], kLanes);
}

bool covers_all(const Sweep& sweep) {
  return sweep.output == 1 && sweep.dilation == 1 && sweep.input > 0 &&
         sweep.taps - sweep.before >= sweep.input;
}

void lower_pool(Lowering& lowering, const Weights& /*weights*/) {
  const Node& node = lowering.node();
  const ops::Pool& pool = *node.op.as<ops::Pool>();
  const Shape input = lowering.shape(node.inputs[0]);
  const TensorType& from = lowering.type(node.inputs[0]);
  const TensorType& to = lowering.type(node.outputs[0]);
  const bool averages = pool.kind == ops::Pool::Kind::average;
  const bool of_stored = averages && ops::Pool::averages_stored_values(from, to);
  const Combination combination = averages ? kSum : kLargest;
  Affine affine = of_stored ? Affine{ops::Pool::stored_multiplier(1), 0} : affine_of(from);
  const Sweep y = sweep_of(pool.window[0], input[1], pool.size[0]);
  const Sweep x = sweep_of(pool.window[1], input[2], pool.size[1]);

  // One window over the whole image would leave most of the device idle.
  const bool global = covers_all(y) && covers_all(x);
  if (global && averages) affine.scale = ops::average_multiplier(affine.scale, input.product(1, 3));
  Launch launch = global
                      ? reduce_launch(lowering, node.inputs[0], 0b0110, combination, affine)
                      : lowering.launch(kPool, items_for(lowering.shape(node.outputs[0])),
                                        lowering.input(node.inputs[0]),
                                        PoolArguments{y, x, narrow(input[3]), combination, affine,
                                                      of_stored ? affine_of(from).zero : 0});
  launch.job.rounding =
      of_stored ? rounding_of_steps(to, 0, pool.clamp) : rounding_to(to, pool.clamp);
  add_with_epilogue(lowering, global ? "global pool" : "pool", std::move(launch));
}

void lower_resize(Lowering& lowering, const Weights& /*weights*/) {
  const Node& node = lowering.node();
  const ops::Resize& resize = *node.op.as<ops::Resize>();
  const Shape input = lowering.shape(node.inputs[0]);
  const Shape output = lowering.shape(node.outputs[0]);
  const int64_t items = narrow(items_for(output));
  std::vector<Sample> samples;
  for (const int axis : {1, 2}) {
    for (int64_t index = 0; index < output[axis]; ++index) {
      const auto [low, high, weight] = resize.sample(index, input[axis], output[axis]);
      samples.push_back({narrow(low), narrow(high), weight});
    }
  }
  // Nearest neighbours keep their stored values, as floats do.
  const TensorType from = resize.bilinear ? lowering.type(node.inputs[0]) : TensorType{};
  Launch launch =
      lowering.launch(kResize, items, lowering.input(node.inputs[0]),
                      ResizeArguments{lowering.constants(samples), narrow(input[1]),
                                      narrow(input[2]), narrow(output[1]), narrow(output[2]),
                                      narrow(output[3]), resize.bilinear ? 1 : 0, affine_of(from)});
  if (resize.bilinear) launch.job.rounding = rounding_to(lowering.type(node.outputs[0]));
  add_with_epilogue(lowering, "resize", std::move(launch));
}

}  // namespace

std::optional<Routine> take_pool(const NodeContext& context) {
  const auto* pool = context.node.op.as<ops::Pool>();
  if (pool == nullptr) return std::nullopt;
  require_real(context.input(0).type);
  require_real(context.output().type);
  for (const int axis : {0, 1}) require_small(pool->window[axis], pool->size[axis]);
  return Routine{{kPool, kReduce}, lower_pool};
}

std::optional<Routine> take_resize(const NodeContext& context) {
  if (context.node.op.as<ops::Resize>() == nullptr) return std::nullopt;
  require_real(context.input(0).type);
  require_real(context.output().type);
  return Routine{{kResize}, lower_resize};
}

}  // namespace veery::opencl
