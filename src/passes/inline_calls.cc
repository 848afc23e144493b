#include <algorithm>
#include <optional>

#include "ops/branch.h"
#include "ops/elementwise.h"
#include "passes/passes.h"

namespace veery {
namespace {

// Calls within calls can double the graph at each level. Past this they stay calls.
constexpr int64_t kMaxCopiedEntries = int64_t{1} << 17;

int64_t entry_count(const Graph& graph) {
  int64_t count = 0;
  for (const Value& value : graph.values)
    count += 1 + std::ssize(value.type.quantization.scales) / 32;
  for (const Node& node : graph.nodes) count += 1 + std::ssize(node.inputs) / 32;
  return count;
}

// Appends the callee's nodes in place of `call`, as parts of its source operator.
void splice(Graph& graph, const Node& call, const Graph& callee) {
  // A cast keeps the stored values, as a call does where the two sides differ in quantization.
  const auto pass = [&](ValueId from, ValueId to) {
    graph.nodes.push_back({ops::Cast{}, {from}, {to}, call.origin});
  };
  const auto same_type = [&](ValueId inner, ValueId outer) {
    return callee.values[inner].type == graph.values[outer].type;
  };
  std::vector<ValueId> ids(callee.values.size(), kNoValue);
  const auto outside = [&](ValueId id) {
    if (id == kNoValue) return id;
    const Value& value = callee.values[id];
    if (ids[id] == kNoValue) ids[id] = graph.add_value(value.type, value.shape, value.constant);
    return ids[id];
  };
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (same_type(callee.inputs[i], call.inputs[i])) {
      ids[callee.inputs[i]] = call.inputs[i];
    } else {
      pass(call.inputs[i], outside(callee.inputs[i]));
    }
  }
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const ValueId result = callee.outputs[i];
    if (ids[result] == kNoValue && !callee.is_constant(result) &&
        same_type(result, call.outputs[i])) {
      ids[result] = call.outputs[i];
    }
  }
  for (Node node : callee.nodes) {
    std::ranges::transform(node.inputs, node.inputs.begin(), outside);
    std::ranges::transform(node.outputs, node.outputs.begin(), outside);
    node.origin = call.origin;
    graph.nodes.push_back(std::move(node));
  }
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const ValueId result = outside(callee.outputs[i]);
    if (result != call.outputs[i]) pass(result, call.outputs[i]);
  }
}

class Inliner {
 public:
  explicit Inliner(std::vector<Graph>& graphs)
      : graphs_(graphs), entries_(graphs.size()), inlined_(graphs.size()) {}

  // Callees go first. check_structure has ruled out cycles and bounded the depth.
  void flatten(int index) {
    if (entries_[index]) return;
    Graph& graph = graphs_[index];
    for (Node& node : std::exchange(graph.nodes, {})) {
      const auto* call = node.op.as<ops::Call>();
      if (call != nullptr && take(call->subgraph)) {
        splice(graph, node, graphs_[call->subgraph]);
      } else {
        graph.nodes.push_back(std::move(node));
      }
    }
    entries_[index] = entry_count(graph);
  }

  const std::vector<bool>& inlined() const { return inlined_; }

 private:
  bool take(int callee) {
    flatten(callee);
    const int64_t entries = entries_[callee].value_or(0);
    if (entries > budget_) return false;
    budget_ -= entries;
    inlined_[callee] = true;
    return true;
  }

  std::vector<Graph>& graphs_;
  std::vector<std::optional<int64_t>> entries_;  // Of those that are done.
  std::vector<bool> inlined_;
  int64_t budget_ = kMaxCopiedEntries;
};

}  // namespace

std::vector<Graph> with_calls_inlined(const Module& module) {
  std::vector<Graph> graphs = module.graphs;
  Inliner inliner(graphs);
  for (int index = 0; index < std::ssize(graphs); ++index) inliner.flatten(index);

  std::vector<bool> unused = inliner.inlined();
  unused[0] = false;
  for (const Signature& signature : module.signatures) unused[signature.subgraph] = false;
  for (const Graph& graph : graphs) {
    for (const Node& node : graph.nodes) {
      for (const int callee : node.op.subgraphs()) unused[callee] = false;
    }
  }
  for (Graph& graph : graphs) {
    if (!unused[graph.index]) continue;
    graph.nodes.clear();
    graph.outputs.clear();
  }
  return graphs;
}

}  // namespace veery
