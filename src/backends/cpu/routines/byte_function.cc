#include "backends/cpu/routines/byte_function.h"

#include <algorithm>

#include "graph/levers.h"
#include "ops/elementwise.h"
#include "ops/every_byte.h"

namespace veery::cpu {
namespace {

constexpr int64_t kCases = 256;

bool is_byte(const TensorType& type) {
  return type.dtype == DType::int8 || type.dtype == DType::uint8;
}

// Whether the kernel for a float result gives the reference's bits. Only then may a table skip it.
bool rounds_exactly(const Op& op) {
  if (const auto* unary = op.as<ops::Unary>()) {
    using Kind = ops::Unary::Kind;
    return unary->kind == Kind::identity || unary->kind == Kind::sqrt;
  }
  if (const auto* binary = op.as<ops::Binary>()) {
    using Kind = ops::Binary::Kind;
    return binary->kind == Kind::add || binary->kind == Kind::sub || binary->kind == Kind::mul ||
           binary->kind == Kind::div;
  }
  return true;
}

std::optional<ByteFunction> function_of(Lowering& lowering, ValueId value) {
  if (const auto known = lowering.byte_functions.find(value);
      known != lowering.byte_functions.end()) {
    return known->second;
  }
  const TensorType& type = lowering.type(value);
  if (!is_byte(type)) return std::nullopt;
  const bool rebased = lowering.is_held_rebased(value);
  const Tensor identity = ops::every_byte(type, rebased ? 0x80 : 0);
  return ByteFunction{rebased ? lowering.input(value) : lowering.raw_input(value), identity, {}};
}

}  // namespace

bool lower_as_byte_function(Lowering& lowering, const Node& node) {
  const ValueId output = node.outputs[0];
  const TensorType& type = lowering.type(output);
  if (!is_byte(type) && !rounds_exactly(node.op)) return false;

  std::vector<ByteFunction> functions;
  std::vector<TensorView> inputs;
  for (const ValueId input : node.inputs) {
    const TensorView view = lowering.plan().view(input);
    if (node.inputs.size() > 1 && lowering.single_constant(input)) {
      inputs.push_back({view.type, {}, view.data});
      continue;
    }
    const std::optional<ByteFunction> function = function_of(lowering, input);
    if (!function || view.shape != lowering.shape(output)) return false;
    if (!functions.empty() && functions[0].source != function->source) return false;
    inputs.push_back(functions.emplace_back(*function).results.view());
  }
  if (functions.empty()) return false;

  ByteFunction result{functions[0].source, Tensor(type, {kCases}), {}};
  std::array outputs{result.results.view()};
  node.op.evaluate({inputs, outputs});
  for (const ByteFunction& function : functions) {
    result.nodes.insert(result.nodes.end(), function.nodes.begin(), function.nodes.end());
  }
  result.nodes.push_back(&node);
  std::ranges::sort(result.nodes);
  result.nodes.erase(std::unique(result.nodes.begin(), result.nodes.end()), result.nodes.end());
  constexpr size_t kLongestChain = 64;  // Bounds the copying of node lists.
  if (result.nodes.size() < kLongestChain && is_on(Lever::tables))
    lowering.byte_functions.emplace(output, result);
  if (!is_byte(type)) return false;

  auto table = std::make_shared<std::array<uint8_t, kCases>>();
  const uint8_t flip = type.dtype == DType::int8 ? 0x80 : 0;
  std::ranges::transform(outputs[0].as<uint8_t>(), table->begin(),
                         [&](uint8_t stored) { return stored ^ flip; });
  lowering.credit(result.nodes);
  lowering.define(output, lowering.add({.name = "table",
                                        .kernel = lowering.kernels().pointwise.look_up,
                                        .cycles_per_vector = 1,
                                        .params = {.table = table->data()},
                                        .table = table},
                                       {result.source}, lowering.plane_for(output)));
  return true;
}

}  // namespace veery::cpu
