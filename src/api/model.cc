#include "veery/model.h"

#include "frontends/tflite/import.h"
#include "graph/fail.h"
#include "graph/graph.h"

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

}  // namespace

Model::Model(Module module) {
  check_structure(module);
  const Graph& graph = module.graphs[0];
  main_ = std::make_shared<Signature>(
      Signature{"", 0, infos(graph, graph.inputs), infos(graph, graph.outputs)});
  module_ = std::make_shared<Module>(std::move(module));
}

Model Model::load(const std::filesystem::path& path) {
  Module module = tflite::import_file(path);
  return in_context([&] { return path.string(); }, [&] { return Model(std::move(module)); });
}

Model Model::from_bytes(std::span<const std::byte> bytes) {
  return Model(tflite::import_bytes(bytes));
}

const std::vector<Signature>& Model::signatures() const { return module_->signatures; }

int Model::subgraph_count() const { return static_cast<int>(module_->graphs.size()); }

std::vector<TensorInfo> Model::tensors(int subgraph) const {
  const Graph& graph = subgraph_of(*module_, subgraph);
  return {graph.values.begin(), graph.values.begin() + graph.source_values};
}

std::optional<Tensor> Model::constant(int index, int subgraph) const {
  const Value& value = subgraph_of(*module_, subgraph).source_value(index);
  if (!value.constant) return std::nullopt;
  return Tensor(TensorView{&value.type, value.shape, value.constant->load()->data()});
}

}  // namespace veery
