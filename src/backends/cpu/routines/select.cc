// Comparisons of numbers, logic, and choosing floats by a condition.
#include "backends/cpu/cpu_node.h"
#include "backends/cpu/routines/elementwise.h"
#include "graph/fail.h"
#include "ops/elementwise.h"

namespace veery::cpu {
namespace {

struct Comparison {
  PointwiseKernel kernel = nullptr;
  bool swapped = false;
};

Comparison comparison_for(const PointwiseKernels& kernels, ops::Binary::Kind kind) {
  using Kind = ops::Binary::Kind;
  switch (kind) {
    case Kind::equal:
      return {kernels.equal};
    case Kind::not_equal:
      return {kernels.not_equal};
    case Kind::less:
      return {kernels.less};
    case Kind::less_equal:
      return {kernels.less_equal};
    case Kind::greater:
      return {kernels.less, true};
    case Kind::greater_equal:
      return {kernels.less_equal, true};
    default:
      return {};
  }
}

void lower_comparison(Lowering& lowering, const Node& node, Comparison comparison) {
  const auto operand = [&](size_t position) {
    const ValueId value = node.inputs[comparison.swapped ? 1 - position : position];
    return Operand{lowering.input(value), lowering.shape(value)};
  };
  const ValueId output = node.outputs[0];
  const PointwiseOp op{
      "compare", comparison.kernel, 2, {.output_multiplier = 1, .range = {0, 1, 0}}};
  lowering.define(output,
                  add_binary(lowering, op, operand(0), operand(1), lowering.shape(output), 1));
}

// On bytes that saturate at one, a product is "and" and a sum is "or".
void lower_logic(Lowering& lowering, const Node& node, bool is_and) {
  const PointwiseKernels& kernels = lowering.kernels().pointwise;
  const auto operand = [&](size_t position) {
    return Operand{lowering.input(node.inputs[position]), lowering.shape(node.inputs[position])};
  };
  const PointwiseOp op{is_and ? "and" : "or",
                       is_and ? kernels.mul_bytes : kernels.add_bytes,
                       4,
                       {.a = {1, 0}, .b = {1, 0}, .output_multiplier = 1, .range = {0, 1, 0}}};
  const ValueId output = node.outputs[0];
  lowering.define(output,
                  add_binary(lowering, op, operand(0), operand(1), lowering.shape(output), 1));
}

// PyTorch's converter writes PRELU as select(x > 0, x, x * slope).
bool lower_as_prelu(Lowering& lowering, const Node& node) {
  const ValueId x = node.inputs[1];
  const Node* positive = lowering.binary_of(node.inputs[0], ops::Binary::Kind::greater);
  const Node* scaled = lowering.binary_of(node.inputs[2], ops::Binary::Kind::mul);
  if (positive == nullptr || scaled == nullptr || positive->inputs[0] != x ||
      scaled->inputs[0] != x)
    return false;
  const std::optional<TensorView> zero = lowering.single_constant(positive->inputs[1]);
  if (!zero || zero->as<float>()[0] != 0) return false;
  const ValueId slope = scaled->inputs[1];
  lowering.credit(std::array{positive, scaled});
  lowering.define(
      node.outputs[0],
      add_binary(
          lowering, {"prelu", lowering.kernels().pointwise.prelu, 1.5, {.range = kUnbounded}},
          {lowering.input(x), lowering.shape(x)}, {lowering.input(slope), lowering.shape(slope)},
          lowering.shape(node.outputs[0]), sizeof(float)));
  return true;
}

// Each side is zeroed where the other is chosen, and the two are merged. As steps of two operands,
// they get broadcasting and fusion from the other elementwise operations.
void lower_select(Lowering& lowering, const Node& node, const ops::Select& select) {
  const Shape shape = lowering.shape(node.outputs[0]);
  Shape conditions = lowering.shape(node.inputs[0]);
  const bool by_rows = select.by_rows && conditions.rank() == 1 && shape.rank() > 1;
  if (!by_rows && lower_as_prelu(lowering, node)) return;
  while (by_rows && conditions.rank() < shape.rank()) conditions.push_back(1);
  const PlaneId bytes = lowering.with_channels(lowering.input(node.inputs[0]),
                                               Lowering::plane_for(conditions, 1).channels);
  const Operand condition{lowering.to_float(bytes, {DType::uint8}), conditions};
  const auto binary = [&](std::string_view name, PointwiseKernel kernel, const Operand& a,
                          const Operand& b) {
    return Operand{add_binary(lowering, {name, kernel, 1.5, {.range = kUnbounded}}, a, b, shape,
                              sizeof(float)),
                   shape};
  };
  const auto side = [&](size_t position) {
    return Operand{lowering.input(node.inputs[position]), lowering.shape(node.inputs[position])};
  };
  const PointwiseKernels& kernels = lowering.kernels().pointwise;
  const Operand chosen = binary("keep_if", kernels.keep_if, side(1), condition);
  const Operand otherwise = binary("keep_unless", kernels.keep_unless, side(2), condition);
  lowering.define(node.outputs[0], binary("merge", kernels.merge, chosen, otherwise).plane);
}

}  // namespace

std::unique_ptr<CpuNode> take_selection(const NodeContext& context) {
  const Node& node = context.node;
  const auto* select = node.op.as<ops::Select>();
  const auto* binary = node.op.as<ops::Binary>();
  const bool is_and = binary != nullptr && binary->kind == ops::Binary::Kind::logical_and;
  if (is_and || (binary != nullptr && binary->kind == ops::Binary::Kind::logical_or)) {
    return lowered_by([&node, is_and](Lowering& lowering) { lower_logic(lowering, node, is_and); });
  }
  const Comparison comparison =
      binary != nullptr ? comparison_for(context.kernels.pointwise, binary->kind) : Comparison{};
  if (select == nullptr && comparison.kernel == nullptr) return nullptr;
  for (const size_t position : {node.inputs.size() - 2, node.inputs.size() - 1}) {
    const DType dtype = context.input(position).type.dtype;
    require_supported(dtype == DType::float32, "no {} kernel", dtype);
  }
  return lowered_by([&node, select, comparison](Lowering& lowering) {
    if (select != nullptr) return lower_select(lowering, node, *select);
    lower_comparison(lowering, node, comparison);
  });
}

}  // namespace veery::cpu
