#include <algorithm>

#include "passes/passes.h"

namespace veery {

void remove_dead_nodes(Graph& graph, const PassOptions& options) {
  std::vector<bool> needed(graph.values.size());
  if (options.keep_source_values) std::fill_n(needed.begin(), graph.source_values, true);
  for (const ValueId id : graph.outputs) needed[id] = true;

  std::vector<Node> live;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool read = std::ranges::any_of(node->outputs, [&](ValueId id) { return needed[id]; });
    if (!read && !node->op.traits().has_effects) continue;
    for (const ValueId id : node->inputs) {
      if (id != kNoValue) needed[id] = true;
    }
    live.push_back(std::move(*node));
  }
  std::ranges::reverse(live);
  graph.nodes = std::move(live);
}

}  // namespace veery
