#include "frontends/tflite/states.h"

namespace veery::tflite {
namespace {

std::string key_of(const Graph& graph, ValueId id) {
  return fmt::format("tensor {} {}", graph.index, id);
}

// The state that the node starts from its own tensor, as state_of() has it do; or null.
const ops::State* started_by(const ModuleScope& scope, const Graph& graph, const Node& node) {
  const auto* write = node.op.as<ops::WriteState>();
  if (write == nullptr) return nullptr;
  const auto slot = scope.slots.find(key_of(graph, node.inputs[0]));
  return slot != scope.slots.end() && slot->second == write->state.slot ? &write->state : nullptr;
}

struct StateTensor {
  ops::State state;
  int origin;
  bool given = false;    // Something other than the state writes the tensor.
  bool current = false;  // And nothing has updated it since.
};

}  // namespace

ops::State state_of(Lowering& op, size_t input, int64_t rows, int64_t columns) {
  const ops::State state{op.scope().slot(key_of(op.graph(), op.input(input))), rows, columns};
  op.add(ops::WriteState{state}, {op.input(input)}, {});
  return state;
}

void connect_states(const ModuleScope& scope, Graph& graph) {
  std::map<ValueId, StateTensor> tensors;
  for (const Node& node : graph.nodes) {
    if (const ops::State* state = started_by(scope, graph, node)) {
      const bool constant = graph.is_constant(node.inputs[0]);
      tensors.try_emplace(node.inputs[0], StateTensor{*state, node.origin, constant, constant});
    }
  }
  if (tensors.empty()) return;
  const auto give = [&](ValueId id) {
    const auto found = tensors.find(id);
    if (found != tensors.end()) found->second.given = found->second.current = true;
  };
  std::ranges::for_each(graph.inputs, give);

  std::vector<Node> nodes;
  const auto read = [&](ValueId id, ValueId into, int origin) {
    nodes.push_back(
        {ops::ReadState{tensors.at(id).state, graph.values[id].shape}, {}, {into}, origin});
    return into;
  };
  for (Node& node : graph.nodes) {
    if (started_by(scope, graph, node) != nullptr) {
      if (std::exchange(tensors.at(node.inputs[0]).current, false)) nodes.push_back(node);
      continue;
    }
    for (ValueId& id : node.inputs) {
      if (!tensors.contains(id) || tensors.at(id).current) continue;
      id = read(id, graph.add_value(graph.values[id].type), node.origin);
    }
    std::ranges::for_each(node.outputs, give);
    nodes.push_back(std::move(node));
  }
  for (const auto& [id, tensor] : tensors) {
    if (!tensor.given) read(id, id, tensor.origin);
  }
  for (const ValueId id : graph.outputs) {
    require_supported(!tensors.contains(id) || !tensors.at(id).given,
                      "output tensor {} is both given a value and updated as a state", id);
  }
  graph.nodes = std::move(nodes);
}

}  // namespace veery::tflite
