// Finds a way into a model, and a detector's results among its outputs.
#include "graph/fail.h"
#include "graph/graph.h"
#include "ops/detection.h"
#include "veery/analysis.h"

namespace veery {

Signature find_entry(const Model& model, std::string_view key) {
  if (key.empty()) return model.subgraph(0);
  std::string keys;
  for (const Signature& signature : model.signatures()) {
    if (signature.key == key) return signature;
    keys += fmt::format("{}'{}'", keys.empty() ? "" : ", ", signature.key);
  }
  fail(ErrorKind::invalid_argument, "there is no signature '{}': the model has {}", key,
       keys.empty() ? "none" : keys);
}

std::optional<DetectorOutputs> find_detector_outputs(const Model& model, const Signature& entry) {
  const Graph& graph = module_of(model).graphs[entry.subgraph];
  const auto node = std::ranges::find_if(graph.nodes, [](const Node& candidate) {
    return candidate.op.as<ops::DetectionPostProcess>() != nullptr;
  });
  if (node == graph.nodes.end()) return std::nullopt;
  // A converter may put a change of type between the operator and the model's outputs.
  std::vector<ValueId> results = node->outputs;
  for (const OperatorInfo& info : model.operators(entry.subgraph)) {
    if (info.inputs.size() != 1 || info.outputs.size() != 1) continue;
    if (info.name != "QUANTIZE" && info.name != "DEQUANTIZE" && info.name != "CAST") continue;
    std::ranges::replace(results, info.inputs[0], info.outputs[0]);
  }
  std::vector<size_t> positions;
  for (const ValueId id : results) {
    const auto found = std::ranges::find(entry.outputs, id, &TensorInfo::index);
    if (found != entry.outputs.end()) positions.push_back(found - entry.outputs.begin());
  }
  if (positions.size() != 4) return std::nullopt;
  return DetectorOutputs{positions[0], positions[1], positions[2], positions[3],
                         node->op.as<ops::DetectionPostProcess>()->classes};
}

}  // namespace veery
