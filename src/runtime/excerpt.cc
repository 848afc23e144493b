#include "runtime/excerpt.h"

#include <algorithm>

namespace veery {

Graph excerpt_of(const Graph& source, const Graph& compiled, std::span<const ValueId> wanted,
                 const std::function<bool(ValueId)>& at_hand) {
  Graph excerpt{.index = source.index,
                .values = source.values,
                .source_values = source.source_values,
                .outputs = {wanted.begin(), wanted.end()},
                .operator_names = source.operator_names};
  enum class Need : uint8_t { none, met, open };
  std::vector<Need> needs(source.values.size(), Need::none);
  const auto need = [&](ValueId id) {
    if (id == kNoValue || needs[id] != Need::none) return;
    needs[id] = compiled.is_constant(id) || at_hand(id) ? Need::met : Need::open;
    if (compiled.is_constant(id)) {
      excerpt.values[id] = compiled.values[id];
    } else if (needs[id] == Need::met) {
      excerpt.inputs.push_back(id);
    }
  };
  for (const ValueId id : wanted) needs[id] = Need::open;
  for (auto node = source.nodes.rbegin(); node != source.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](ValueId id) { return needs[id] == Need::open; }))
      continue;
    // Another of its outputs may be at hand, and a value is written only once.
    for (ValueId& id : excerpt.nodes.emplace_back(*node).outputs) {
      if (needs[id] == Need::met)
        id = excerpt.add_value(source.values[id].type, source.values[id].shape);
    }
    std::ranges::for_each(node->inputs, need);
  }
  std::ranges::reverse(excerpt.nodes);
  for (const ValueId id : source.inputs) {
    if (needs[id] == Need::open) excerpt.inputs.push_back(id);
  }
  return excerpt;
}

}  // namespace veery
