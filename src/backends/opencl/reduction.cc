#include "backends/opencl/reduction.h"

#include <bit>

#include "backends/opencl/elementwise.h"
#include "backends/opencl/routine.h"
#include "graph/fail.h"
#include "ops/broadcast.h"
#include "ops/reduction.h"

namespace veery::opencl {
namespace {

constexpr KernelName kSoftmax{"reduction.cl", "softmax"};

// How many work-items share a result: enough that each still has a few loads.
int slices_for(int64_t loads, int most) {
  constexpr int64_t kLoadsPerItem = 4;
  const int64_t wanted = std::clamp<int64_t>(loads / kLoadsPerItem, 1, std::max(most, 1));
  return static_cast<int>(std::bit_floor(static_cast<uint64_t>(wanted)));
}

Launch row_launch(Lowering& lowering, const KernelName& kernel, Access input, int64_t elements,
                  int64_t length, RowArguments arguments) {
  arguments.rows = narrow(elements / length);
  arguments.length = narrow(length);
  arguments.slices =
      slices_for(divide_up(length, kLanes), lowering.device().kernel(kernel).group_size);
  return lowering.launch(kernel, int64_t{arguments.rows} * arguments.slices, input, arguments);
}

Combination combination_of(ops::Reduce::Kind kind) {
  if (kind == ops::Reduce::Kind::max) return kLargest;
  if (kind == ops::Reduce::Kind::min) return kSmallest;
  return kind == ops::Reduce::Kind::product ? kProduct : kSum;
}

void lower_reduce(Lowering& lowering, const Weights& /*weights*/) {
  const Node& node = lowering.node();
  const ops::Reduce::Kind kind = node.op.as<ops::Reduce>()->kind;
  const std::vector<TensorView> inputs = lowering.plan().views(node.inputs);
  Affine affine = affine_of(*inputs[0].type);
  if (kind == ops::Reduce::Kind::mean) {
    affine.scale = ops::average_multiplier(
        affine.scale, inputs[0].element_count() / lowering.shape(node.outputs[0]).element_count());
  }
  Launch launch = reduce_launch(lowering, node.inputs[0], ops::Reduce::axis_mask({inputs, {}}),
                                combination_of(kind), affine);
  launch.job.rounding = rounding_to(lowering.type(node.outputs[0]));
  add_with_epilogue(lowering, "reduce", std::move(launch));
}

void lower_softmax(Lowering& lowering, const Weights& /*weights*/) {
  const Node& node = lowering.node();
  const ops::Softmax& softmax = *node.op.as<ops::Softmax>();
  const Shape shape = lowering.shape(node.inputs[0]);
  Affine affine = affine_of(lowering.type(node.inputs[0]));
  affine.scale = std::copysign(affine.scale, softmax.beta);
  Launch launch = row_launch(
      lowering, kSoftmax, lowering.input(node.inputs[0]), shape.element_count(),
      shape[shape.rank() - 1],
      {.affine = affine, .beta = std::abs(softmax.beta), .logarithm = softmax.log ? 1 : 0});
  launch.job.rounding = rounding_to(lowering.type(node.outputs[0]));
  add_with_epilogue(lowering, "softmax", std::move(launch));
}

}  // namespace

Launch reduce_launch(Lowering& lowering, ValueId input, uint32_t mask, Combination combination,
                     Affine affine) {
  const Shape shape = lowering.shape(input);
  Shape kept = shape;
  Shape reduced = shape;
  bool keeps_run = true;
  int64_t run = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool keeps = ((mask >> axis) & 1U) == 0;
    (keeps ? reduced : kept)[axis] = 1;
    if (shape[axis] <= 1) continue;
    run = keeps == keeps_run ? run * shape[axis] : shape[axis];
    keeps_run = keeps;
  }
  const auto in_vectors = [&](int64_t count) { return count / run * divide_up(run, kLanes); };
  const int64_t units = keeps_run ? in_vectors(kept.element_count()) : kept.element_count();
  const int64_t loads = keeps_run ? reduced.element_count() : in_vectors(reduced.element_count());
  // Where the run is kept, neighbours read along it.
  constexpr int64_t kNeighbours = 8;
  const int64_t across = keeps_run ? std::min(divide_up(run, kLanes), kNeighbours) : 1;
  const int slices =
      slices_for(loads, narrow(lowering.device().kernel(kReduce).group_size / across));
  const ops::Strides strides = ops::strides_of(shape);
  return lowering.launch(
      kReduce, units * slices, lowering.input(input),
      ReduceArguments{lowering.layout(kept, strides), lowering.layout(reduced, strides),
                      narrow(run), keeps_run ? 1 : 0, narrow(units), narrow(loads), slices,
                      combination, affine});
}

void quantize_input(Lowering& lowering, Job& product, int64_t elements, int64_t length) {
  const int64_t rows =
      length > 0 ? elements / length : lowering.shape(lowering.node().inputs[0])[0];
  if (length == 0) {  // Images without pixels, of which only the padding is read.
    product.ranges = {kConstants, lowering.constants(std::vector<Affine>(rows, {1, 0}))};
    return;
  }
  Launch launch = row_launch(lowering, kQuantizeRows, product.input, elements, length, {});
  product.input = launch.job.output = lowering.temporary(elements, DType::uint8, kUnsignedByte);
  product.ranges = launch.job.ranges = lowering.temporary(2 * rows, DType::float32, kFloat);
  lowering.add("quantize", std::move(launch));
}

std::optional<Routine> take_reduce(const NodeContext& context) {
  const auto* reduce = context.node.op.as<ops::Reduce>();
  if (reduce == nullptr) return std::nullopt;
  require_real(context.input(0).type);
  require_real(context.output().type);
  require_supported(reduce->kind != ops::Reduce::Kind::product || !is_byte(context.input(0).type),
                    "no 8-bit product kernel");
  return Routine{{kReduce}, lower_reduce};
}

std::optional<Routine> take_softmax(const NodeContext& context) {
  if (context.node.op.as<ops::Softmax>() == nullptr) return std::nullopt;
  require_real(context.input(0).type);
  require_real(context.output().type);
  return Routine{{kSoftmax}, lower_softmax};
}

}  // namespace veery::opencl
