#include "veery/model.h"

#include "api/analysis/shapes.h"
#include "frontends/tflite/import.h"
#include "graph/fail.h"
#include "graph/graph.h"
#include "runtime/flush_denormals.h"
#include "runtime/settled_limits.h"

namespace veery {
namespace {

std::vector<TensorInfo> infos(const Graph& graph, std::span<const ValueId> ids) {
  std::vector<TensorInfo> result;
  for (const ValueId id : ids) result.push_back(static_cast<const TensorInfo&>(graph.values[id]));
  return result;
}

const Graph& subgraph_of(const Module& module, int index) {
  if (index < 0 || index >= std::ssize(module.graphs)) {
    fail(ErrorKind::invalid_argument, "subgraph {} does not exist: the model has {}", index,
         module.graphs.size());
  }
  return module.graphs[index];
}

// Where there is no file to say it: the tensors that each operator's nodes read and write.
std::vector<OperatorInfo> operators_from_nodes(const Graph& graph) {
  std::vector<OperatorInfo> operators;
  for (const std::string& name : graph.operator_names) operators.push_back({name});
  for (const Node& node : graph.nodes) {
    OperatorInfo& info = operators[node.origin];
    std::ranges::copy_if(node.inputs, std::back_inserter(info.inputs), [&](ValueId id) {
      return id < graph.source_values && std::ranges::count(info.outputs, id) == 0;
    });
    std::ranges::copy_if(node.outputs, std::back_inserter(info.outputs),
                         [&](ValueId id) { return id < graph.source_values; });
  }
  return operators;
}

size_t constant_bytes(const Module& module) {
  size_t bytes = 0;
  for (const Graph& graph : module.graphs) {
    for (const Value& value : graph.values) {
      const Constant* data = value.constant.get();
      if (data != nullptr && (data->is_in_memory() || data->is_readable())) bytes += data->size();
    }
  }
  return bytes;
}

}  // namespace

Model::Model(Module module) {
  check_structure(module);
  if (module.stored_bytes == 0) module.stored_bytes = constant_bytes(module);
  module_ = std::make_shared<Module>(std::move(module));
  main_ = std::make_shared<Signature>(subgraph(0));
}

Model::Model(tflite::Imported imported, const LoadOptions& options)
    : Model(std::move(imported.module)) {
  stored_ = std::make_shared<tflite::StoredModel>(std::move(imported.stored));
  for (const Graph& graph : module_->graphs) check_stated_shapes(graph, options.check_shapes);
}

Model Model::load_with(const std::filesystem::path& path, const LoadOptions& options) {
  const FloatMode standard;
  tflite::Imported imported = tflite::import_file(path);
  return in_context([&] { return path.string(); },
                    [&] { return Model(std::move(imported), options); });
}

Model Model::from_bytes(std::span<const std::byte> bytes, const LoadOptions& options) {
  const FloatMode standard;
  return {tflite::import_bytes(bytes), options};
}

std::vector<OperatorInfo> Model::operators(int subgraph) const {
  const Graph& graph = subgraph_of(*module_, subgraph);
  return stored_ ? stored_->operators[subgraph] : operators_from_nodes(graph);
}

std::map<int, Sparsity> Model::sparse_tensors(int subgraph) const {
  const Graph& graph = subgraph_of(*module_, subgraph);
  return stored_ ? tflite::read_sparsity(*stored_, graph.index) : std::map<int, Sparsity>();
}

std::vector<std::byte> Model::content() const {
  require_supported(stored_ != nullptr, "the model was built, not loaded, so it has no file");
  require_supported(!stored_->has_external_data, "the model keeps weights in other files");
  const std::shared_ptr<const Buffer> file = stored_->file->load();
  return {file->data(), file->data() + file->size()};
}

const std::vector<Signature>& Model::signatures() const { return module_->signatures; }

int Model::subgraph_count() const { return static_cast<int>(module_->graphs.size()); }

Signature Model::subgraph(int index) const {
  const Graph& graph = subgraph_of(*module_, index);
  return {"", index, infos(graph, graph.inputs), infos(graph, graph.outputs)};
}

std::vector<TensorInfo> Model::tensors(int subgraph) const {
  const Graph& graph = subgraph_of(*module_, subgraph);
  return {graph.values.begin(), graph.values.begin() + graph.source_values};
}

std::optional<Tensor> Model::constant(int index, int subgraph) const {
  const Value& value = subgraph_of(*module_, subgraph).source_value(index);
  if (!value.constant) return std::nullopt;
  const auto budget = std::make_shared<MemoryBudget>(SettledLimits({}, *module_).memory);
  const MemoryBudget::Scope charging(budget);
  MemoryBudget::require_room(2 * value.constant->size());
  return Tensor(TensorView{&value.type, value.shape, value.constant->load()->data()});
}

}  // namespace veery
