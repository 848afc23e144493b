#include <algorithm>
#include <optional>

#include "graph/levers.h"
#include "ops/rearrange.h"
#include "passes/passes.h"
#include "passes/plain_conv.h"

namespace veery {
namespace {

using Blocks = std::array<int32_t, 2>;

std::optional<Blocks> blocks_of(const Graph& graph, const Node* node, bool inverse) {
  const auto* rearrangement = node != nullptr ? node->op.as<ops::SpaceToBatch>() : nullptr;
  if (rearrangement == nullptr || rearrangement->inverse != inverse) return std::nullopt;
  const Value& blocks = graph.values[node->inputs[1]];
  if (!blocks.constant || blocks.type.dtype != DType::int32 || blocks.shape != Shape{2})
    return std::nullopt;
  const Blocks sizes = *blocks.constant->load()->as<Blocks>();
  return std::ranges::min(sizes) >= 1 ? std::optional(sizes) : std::nullopt;
}

bool is_valid_and_dense(const ops::WindowAxis& axis) {
  return axis.stride == 1 && axis.dilation == 1 && axis.padding == ops::Padding::given &&
         axis.before == 0 && axis.after == 0;
}

}  // namespace

void restore_dilation(Graph& graph, const PassOptions& options) {
  if (options.keep_source_values || !is_on(Lever::dilation)) return;
  std::vector<const Node*> writers(graph.values.size());
  bool changed = false;
  for (Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) writers[id] = &node;
    const std::optional<Blocks> blocks = blocks_of(graph, &node, true);
    const Node* middle = blocks ? writers[node.inputs[0]] : nullptr;
    const ops::Conv* conv = middle != nullptr ? plain_conv(graph, *middle) : nullptr;
    if (conv == nullptr || !std::ranges::all_of(conv->window, is_valid_and_dense)) continue;
    // As it stands, this one can use Winograd's transform, which saves more than the copies cost.
    const Value& weights = graph.values[middle->inputs[1]];
    if (conv->groups == 1 && !weights.type.quantized() && weights.shape[1] == 3 &&
        weights.shape[2] == 3)
      continue;
    const Node* first = writers[middle->inputs[0]];
    if (blocks_of(graph, first, false) != blocks) continue;
    ops::Conv dilated = *conv;
    for (size_t axis = 0; axis < 2; ++axis) dilated.window[axis].dilation = (*blocks)[axis];
    std::vector<ValueId> inputs = middle->inputs;
    inputs[0] = first->inputs[0];
    node = {dilated, std::move(inputs), node.outputs, middle->origin};
    changed = true;
  }
  if (changed) remove_dead_nodes(graph, options);
}

}  // namespace veery
