// Convolutions, transposed convolutions and matrix products.
#include "ops/product.h"

#include "backends/opencl/elementwise.h"
#include "backends/opencl/movement.h"
#include "backends/opencl/product_parts.h"
#include "backends/opencl/reduction.h"
#include "backends/opencl/scaling.h"
#include "graph/fail.h"

namespace veery::opencl {
namespace {

// The reference's dynamic-range sums do not wrap, so these must not reach 2^31.
constexpr int64_t kDeepestDynamicSum = INT32_MAX / (255 * 255);

struct Method {
  Arithmetic arithmetic;
  Format floats;

  KernelName kernel(const char* function) const {
    return {"product.cl", function,
            arithmetic != kFloating ? "BYTES" : (floats == kHalf ? "HALVES" : "FLOATS")};
  }
  KernelName tiled() const { return kernel("product"); }
  KernelName sliced() const { return kernel("sliced_product"); }
  Format format(const TensorType& factor) const {
    return arithmetic == kFloating ? floats : format_of(factor.dtype);
  }
};

bool transposes_input(const Op& op) {
  return op.as<ops::MatMul>() != nullptr && op.as<ops::MatMul>()->transpose_a;
}

// A copy of an input, with its matrices in panels.
Access in_panels(Lowering& lowering, ValueId value, Access source, const Panels& panels) {
  const DType dtype = lowering.type(value).dtype;
  const Access copy = lowering.temporary(panels.elements(), dtype, Format(source.format));
  for (const Move& move : panels.moves()) add_move(lowering, "pack", move, dtype, source, copy);
  return copy;
}

Access left_factor(Lowering& lowering, const Method& method) {
  const ValueId value = lowering.node().inputs[0];
  const Access input =
      method.arithmetic == kFloating ? lowering.input(value, method.floats) : lowering.input(value);
  if (!transposes_input(lowering.node().op)) return input;
  // A transposed matrix is in panels of one column.
  Panels columns = panels_of(ops::MatMul{}, lowering.shape(value));
  columns.width = 1;
  return in_panels(lowering, value, input, columns);
}

void lower(Lowering& lowering, const Weights& weights, const Method& method) {
  const Node& node = lowering.node();
  const Panels panels = panels_of(node.op, lowering.shape(node.inputs[1]));
  const ProductParts product = parts_of(lowering, panels);
  ProductArguments arguments = product.sizes;
  arguments.parts = lowering.constants(product.parts);
  arguments.columns = narrow(panels.columns);
  arguments.across = narrow(panels.width / kTileColumns);
  arguments.panels = narrow(panels.count());
  arguments.scaling = scaling_of(lowering, method.arithmetic, product.channels);

  const Part& largest = product.parts[0];
  const int64_t tiles_down =
      divide_up(int64_t{arguments.images} * largest.y.outputs * largest.x.outputs, kTileRows);
  const int64_t all_panels = std::ssize(product.parts) * panels.count();
  const int group = lowering.device().kernel(method.sliced()).group_size;
  const auto busy_items = static_cast<int64_t>(lowering.device().info().compute_units) * group;
  const bool sliced = group > kMostAcross && arguments.depth >= group &&
                      all_panels * tiles_down * arguments.across < busy_items;
  arguments.blocks = narrow(sliced ? tiles_down : divide_up(tiles_down, kBlockTiles));
  const int64_t block_items = sliced ? group : kBlockTiles * arguments.across;

  Launch launch = lowering.launch(sliced ? method.sliced() : method.tiled(),
                                  all_panels * arguments.blocks * block_items,
                                  left_factor(lowering, method), arguments);
  if (method.arithmetic == kDynamic) {
    quantize_input(lowering, launch.job, lowering.shape(node.inputs[0]).element_count(),
                   product.range_length);
  }
  const Format format = method.format(lowering.type(node.inputs[1]));
  launch.weights = weights;
  launch.job.weights =
      weights ? Access{kWeights, 0, format}
              : in_panels(lowering, node.inputs[1], lowering.input(node.inputs[1], format), panels);
  set_bias_and_rounding(lowering, launch.job, product.channels, product.clamp);
  add_with_epilogue(lowering, fmt::format("{}{}", sliced ? "sliced " : "", product.name),
                    std::move(launch));
}

Packing packing_of(const NodeContext& context, const Method& method) {
  const Value& weights = context.input(1);
  Packing packing{panels_of(context.node.op, weights.shape)};
  require_supported(packing.panels.elements() <= kMostElements, "its weights are too large");
  if (method.arithmetic == kDynamic) {
    require_supported(packing.panels.depth > 0 && packing.panels.depth <= kDeepestDynamicSum,
                      "no dynamic-range kernel for sums of {} terms", packing.panels.depth);
  }
  if (method.arithmetic != kFloating) return packing;
  if (weights.type.dtype != DType::float32) packing.form = Packing::Form::floats;
  if (method.floats == kHalf) packing.form = Packing::Form::halves;
  return packing;
}

}  // namespace

std::optional<Routine> take_product(const NodeContext& context) {
  const Op& op = context.node.op;
  const auto* conv = op.as<ops::Conv>();
  const auto* transposed = op.as<ops::TransposedConv>();
  if (conv == nullptr && transposed == nullptr && op.as<ops::MatMul>() == nullptr) {
    return std::nullopt;
  }
  const Value& weights = context.input(1);
  const bool quantizes_input = conv != nullptr ? conv->groups == 1 : transposed == nullptr;
  const Method method{arithmetic_of(context, quantizes_input), context.floats};
  if (conv != nullptr || transposed != nullptr) {
    for (const int axis : {0, 1}) {
      require_small((conv != nullptr ? conv->window : transposed->window)[axis],
                    weights.shape.rank() == 4 ? weights.shape[axis + 1] : 1);
    }
  }
  Routine routine{
      {method.tiled(), method.sliced()},
      [=](Lowering& lowering, const Weights& packed) { lower(lowering, packed, method); }};
  if (weights.constant) routine.packing = packing_of(context, method);
  if (!weights.constant || transposes_input(op)) routine.kernels.push_back(kMove);
  if (method.arithmetic == kDynamic) routine.kernels.push_back(kQuantizeRows);
  return routine;
}

}  // namespace veery::opencl
