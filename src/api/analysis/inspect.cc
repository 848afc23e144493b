// What can be said of a model without compiling it.
#include <set>

#include "api/analysis/shapes.h"
#include "ops/multiply_adds.h"
#include "ops/stand_in.h"
#include "veery/analysis.h"

namespace veery {
namespace {

// Shapes that were only stated may be any size.
void add_saturating(int64_t& total, int64_t amount) {
  if (__builtin_add_overflow(total, amount, &total)) total = INT64_MAX;
}

int64_t multiply_adds_of(const Node& node, const InferredShapes& shapes) {
  const auto views = [&](std::span<const ValueId> ids) {
    std::vector<TensorView> result;
    for (const ValueId id : ids) result.push_back(id == kNoValue ? TensorView{} : shapes.views[id]);
    return result;
  };
  std::vector<TensorView> outputs = views(node.outputs);
  return ops::multiply_adds(node.op, {views(node.inputs), outputs});
}

std::vector<Inspection::Kind> list_operators(const Graph& graph, const InferredShapes& shapes) {
  std::vector<Inspection::Kind> operators;
  for (const std::string& name : graph.operator_names) operators.push_back({name});
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    Inspection::Kind& entry = operators[node.origin];
    if (const auto* stand_in = node.op.as<ops::StandIn>()) entry.refusal = stand_in->reason;
    if (shapes.inferred[i]) add_saturating(entry.multiply_adds, multiply_adds_of(node, shapes));
  }
  return operators;
}

// What follows from constants alone is a weight, not a tensor of the run.
size_t most_bytes_alive(const Graph& graph, const InferredShapes& shapes) {
  const auto end = std::ssize(graph.nodes);
  std::vector<int64_t> first(graph.values.size(), -1);
  std::vector<int64_t> last(graph.values.size(), -1);
  for (const ValueId id : graph.inputs) first[id] = last[id] = 0;
  for (int64_t step = 0; step < end; ++step) {
    bool varies = graph.nodes[step].op.traits().needs_host;
    for (const ValueId id : graph.nodes[step].inputs) {
      if (id == kNoValue || first[id] < 0) continue;
      last[id] = step;
      varies = true;
    }
    for (const ValueId id : graph.nodes[step].outputs) {
      if (varies) first[id] = last[id] = step;
    }
  }
  for (const ValueId id : graph.outputs) last[id] = end;
  std::vector<size_t> changes(end + 2);
  for (size_t id = 0; id < first.size(); ++id) {
    if (first[id] < 0) continue;
    changes[first[id]] += shapes.views[id].byte_size();
    changes[last[id] + 1] -= shapes.views[id].byte_size();
  }
  size_t alive = 0;
  size_t most = 0;
  for (const size_t change : changes) most = std::max(most, alive += change);
  return most;
}

std::map<std::string, size_t> count_weights(const Module& module) {
  std::map<std::string, size_t> bytes;
  std::set<const Constant*> counted;
  for (const Graph& graph : module.graphs) {
    for (const Value& value : std::span(graph.values).first(graph.source_values)) {
      if (!value.constant || !counted.insert(value.constant.get()).second) continue;
      bytes[std::string(name_of(value.type.dtype))] += value.constant->size();
    }
  }
  return bytes;
}

}  // namespace

Inspection inspect(const Model& model) {
  Inspection report{model};
  try {
    report.metadata = model.metadata();
  } catch (const Error& error) {
    report.metadata_error = error.what();
    report.metadata.inputs.resize(model.inputs().size());
    report.metadata.outputs.resize(model.outputs().size());
  }
  std::map<std::pair<std::string, std::string>, Inspection::Kind> kinds;
  for (const Graph& graph : module_of(model).graphs) {
    const InferredShapes shapes = infer_shapes(graph);
    for (const Inspection::Kind& one : list_operators(graph, shapes)) {
      Inspection::Kind& kind =
          kinds.try_emplace({one.name, one.refusal}, Inspection::Kind{one.name, one.refusal})
              .first->second;
      ++kind.count;
      add_saturating(kind.multiply_adds, one.multiply_adds);
      add_saturating(report.multiply_adds, one.multiply_adds);
    }
    if (graph.index != 0) continue;
    report.tensor_bytes = most_bytes_alive(graph, shapes);
    for (const TensorInfo& stated : model.outputs()) {
      TensorInfo& output = report.outputs.emplace_back(stated);
      output.shape = shapes.views[stated.index].shape;
      if (output.shape == stated.shape) continue;
      output.shape_signature.assign(output.shape.begin(), output.shape.end());
    }
  }
  for (auto& [key, kind] : kinds) report.operators.push_back(std::move(kind));
  std::ranges::stable_sort(report.operators, std::greater(), [](const Inspection::Kind& kind) {
    return std::pair(kind.multiply_adds, kind.count);
  });
  report.weight_bytes = count_weights(module_of(model));
  return report;
}

}  // namespace veery
