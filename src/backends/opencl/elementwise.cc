#include "backends/opencl/elementwise.h"

#include "backends/opencl/routine.h"
#include "graph/fail.h"
#include "ops/broadcast.h"
#include "ops/elements.h"
#include "ops/elementwise.h"
#include "ops/every_byte.h"

namespace veery::opencl {
namespace {

struct Named {
  Function function;
  std::string_view name;
};

using UnaryKind = ops::Unary::Kind;
constexpr std::pair<UnaryKind, Named> kUnaries[] = {
    {UnaryKind::identity, {kIdentity, "convert"}},
    {UnaryKind::abs, {kAbs, "abs"}},
    {UnaryKind::neg, {kNegate, "neg"}},
    {UnaryKind::square, {kSquare, "square"}},
    {UnaryKind::sqrt, {kSqrt, "sqrt"}},
    {UnaryKind::rsqrt, {kRsqrt, "rsqrt"}},
    {UnaryKind::exp, {kExp, "exp"}},
    {UnaryKind::log, {kLog, "log"}},
    {UnaryKind::sin, {kSin, "sin"}},
    {UnaryKind::cos, {kCos, "cos"}},
    {UnaryKind::tanh, {kTanh, "tanh"}},
    {UnaryKind::logistic, {kLogistic, "logistic"}},
    {UnaryKind::hard_swish, {kHardSwish, "hard_swish"}},
    {UnaryKind::gelu, {kGelu, "gelu"}},
    {UnaryKind::gelu_tanh, {kGeluTanh, "gelu_tanh"}},
    {UnaryKind::elu, {kElu, "elu"}},
    {UnaryKind::leaky_relu, {kLeakyRelu, "leaky_relu"}},
    {UnaryKind::floor, {kFloor, "floor"}},
    {UnaryKind::ceil, {kCeil, "ceil"}},
    {UnaryKind::round, {kRound, "round"}},
    {UnaryKind::sign, {kSign, "sign"}},
};

using BinaryKind = ops::Binary::Kind;
constexpr std::pair<BinaryKind, Named> kBinaries[] = {
    {BinaryKind::add, {kAdd, "add"}},
    {BinaryKind::sub, {kSubtract, "sub"}},
    {BinaryKind::mul, {kMultiply, "mul"}},
    {BinaryKind::div, {kDivide, "div"}},
    {BinaryKind::min, {kMin, "min"}},
    {BinaryKind::max, {kMax, "max"}},
    {BinaryKind::squared_difference, {kSquaredDifference, "squared_difference"}},
    {BinaryKind::prelu, {kPrelu, "prelu"}},
    {BinaryKind::pow, {kPow, "pow"}},
    {BinaryKind::atan2, {kAtan2, "atan2"}},
};

template <class Table, class Kind>
Named find_function(const Table& table, Kind kind) {
  for (const auto& [known, named] : table) {
    if (known == kind) return named;
  }
  fail(ErrorKind::unsupported, "no kernel for this function");
}

// Nothing if the node is not elementwise.
std::optional<Named> function_of(const Graph& graph, const Node& node) {
  const auto type = [&](ValueId id) -> const TensorType& { return graph.values[id].type; };
  const auto* unary = node.op.as<ops::Unary>();
  const auto* binary = node.op.as<ops::Binary>();
  if (node.op.as<ops::Cast>() != nullptr) {
    const TensorType& from = type(node.inputs[0]);
    const DType to = type(node.outputs[0]).dtype;
    require_supported(is_byte(from) && to == DType::float32, "no kernel from {} to {}", from.dtype,
                      to);
    return Named{kIdentity, "cast"};
  }
  if (unary == nullptr && binary == nullptr) return std::nullopt;
  for (const ValueId id : node.inputs) require_real(type(id));
  require_real(type(node.outputs[0]));
  const bool bytes = is_byte(type(node.inputs[0]));
  if (unary != nullptr) {
    const Named named = find_function(kUnaries, unary->kind);
    return bytes && named.function != kIdentity ? Named{kLookUp, "table"} : named;
  }
  const Named named = find_function(kBinaries, binary->kind);
  // OpenCL does not round these correctly, so the bytes would not be the reference's.
  require_supported(!bytes || named.function < kFirstRareFunction, "no 8-bit {} kernel",
                    named.name);
  return named;
}

// The reference's stored result for each stored byte.
Access table_of(Lowering& lowering, const Node& node) {
  const Tensor bytes = ops::every_byte(lowering.type(node.inputs[0]));
  const Tensor results(lowering.type(node.outputs[0]), bytes.view().shape);
  std::array outputs{results.view()};
  node.op.evaluate({{&bytes.view(), 1}, outputs});
  const ops::Elements elements(results.view());
  std::vector<float> table(results.view().element_count());
  for (int i = 0; i < std::ssize(table); ++i) table[i] = static_cast<float>(elements.stored(i));
  return {kConstants, lowering.constants(table), kFloat};
}

Operation operation_of(Lowering& lowering, const Node& node, Function function, ValueId first,
                       ValueId current) {
  Operation operation{.function = function, .affine = {1, 0}, .rounding = kUnchanged};
  const TensorType& result = lowering.type(node.outputs[0]);
  if (node.op.as<ops::Cast>() != nullptr) return operation;
  operation.affine = affine_of(lowering.type(current));
  if (const auto* unary = node.op.as<ops::Unary>()) {
    operation.alpha = unary->alpha;
    operation.rounding = rounding_to(result, unary->clamp);
    if (function == kLookUp) operation.operand = table_of(lowering, node);
    return operation;
  }
  operation.rounding = rounding_to(result, node.op.as<ops::Binary>()->clamp);
  operation.operand_comes_first = node.inputs[0] != current ? 1 : 0;
  const ValueId operand = node.inputs[1 - operation.operand_comes_first];
  operation.operand_affine = affine_of(lowering.type(operand));
  operation.source = operand == current ? kSameValue : (operand == first ? kFirstValue : kTensor);
  if (operation.source == kTensor) {
    const Shape whole = lowering.shape(node.outputs[0]);
    operation.operand = lowering.input(operand);
    operation.layout =
        lowering.layout(whole, ops::broadcast_strides(lowering.shape(operand), whole));
  }
  return operation;
}

// How many of `nodes` an epilogue can compute. Each must take the result of the one before; its
// other operand may be `first` or a tensor in memory. Only the last result is stored, and `first`
// only if it `is_input` of the elementwise kernel, so nothing else may read the others.
size_t fusable_count(Lowering& lowering, NodeRun nodes, ValueId first, bool is_input) {
  constexpr size_t kLongestEpilogue = 8;
  const Shape shape = lowering.shape(lowering.node().outputs[0]);
  std::vector<ValueId> passed;  // Results that are no longer at hand.
  ValueId current = first;
  int unmet_reads = 0;
  size_t count = 0;
  for (size_t i = 0; i < std::min(nodes.size(), kLongestEpilogue); ++i) {
    const Node& node = *nodes[i];
    const std::optional<Named> named = function_of(lowering.plan().graph(), node);
    const auto reads = [&](ValueId id) { return std::ranges::count(node.inputs, id); };
    if (!named || (!is_input && named->function >= kFirstRareFunction) || reads(current) == 0 ||
        std::ranges::any_of(passed, reads) || lowering.shape(node.outputs[0]) != shape) {
      break;
    }
    if (current != first || !is_input) {
      if (lowering.plan().escapes(current)) break;
      unmet_reads += lowering.reads(current) - reads(current);
    }
    if (current != first) {
      passed.push_back(current);
      if (!is_input) unmet_reads -= reads(first);
    }
    if (unmet_reads == 0) count = i + 1;
    current = node.outputs[0];
  }
  return count;
}

// With `is_input`, the current node is itself the epilogue's first.
void add_fused(Lowering& lowering, StepInfo info, Launch launch, ValueId first, bool is_input) {
  const NodeRun candidates = lowering.remaining().subspan(is_input ? 0 : 1);
  ValueId current = first;
  for (const Node* node : candidates.first(fusable_count(lowering, candidates, first, is_input))) {
    const Named named = *function_of(lowering.plan().graph(), *node);
    launch.operations.push_back(operation_of(lowering, *node, named.function, first, current));
    info.kernel += fmt::format("{}{}", info.kernel.empty() ? "" : " + ", named.name);
    info.nodes.push_back(node);
    current = node->outputs[0];
  }
  launch.job.output = lowering.output(current, lowering.format_for(current));
  lowering.skip(info.nodes.size() - 1);
  lowering.add(std::move(launch), std::move(info));
}

void lower(Lowering& lowering, const Weights& /*weights*/) {
  const Node& node = lowering.node();
  const Shape whole = lowering.shape(node.outputs[0]);
  const ValueId first =
      lowering.shape(node.inputs[0]) == whole ? node.inputs[0] : node.inputs.back();
  add_fused(lowering, {},
            elementwise_launch(lowering, lowering.input(first), lowering.shape(first), whole),
            first, true);
}

}  // namespace

Launch elementwise_launch(Lowering& lowering, Access input, const Shape& shape,
                          const Shape& whole) {
  const int elements = narrow(whole.element_count());
  return lowering.launch(
      kElementwise, divide_up(elements, kLanes), input,
      ElementwiseArguments{lowering.layout(whole, ops::broadcast_strides(shape, whole)), elements});
}

void add_with_epilogue(Lowering& lowering, std::string name, Launch launch) {
  const Node& node = lowering.node();
  add_fused(lowering, {std::move(name), {&node}, lowering.plan().multiply_adds(node)},
            std::move(launch), node.outputs[0], false);
}

std::optional<Routine> take_elementwise(const NodeContext& context) {
  if (!function_of(context.graph, context.node)) return std::nullopt;
  return Routine{{kElementwise}, lower};
}

}  // namespace veery::opencl
