#include "graph/graph.h"

#include <map>
#include <set>

#include "graph/fail.h"
#include "graph/types.h"

namespace veery {
namespace {

// However high max_subgraph_depth is, calls must fit a thread's stack.
constexpr int kMaxCallDepth = 256;

void check_values(const Graph& graph) {
  std::vector<bool> written(graph.values.size());
  const auto known = [&](ValueId id) {
    require(id >= 0 && static_cast<size_t>(id) < written.size(), "tensor {} does not exist", id);
    return id;
  };
  const auto read = [&](ValueId id) {
    require(written[known(id)], "tensor {} is read before it is written", id);
  };
  const auto write = [&](ValueId id) {
    require(!written[known(id)], "tensor {} is written twice", id);
    written[id] = true;
  };
  for (size_t id = 0; id < graph.values.size(); ++id) {
    const Value& value = graph.values[id];
    check_shape(value.shape);
    if (!value.constant) continue;
    const size_t size = TensorView{&value.type, value.shape}.byte_size();
    require(value.constant->size() == size, "tensor {} has {} bytes where {} {} needs {}", id,
            value.constant->size(), value.type.dtype, value.shape, size);
    written[id] = true;
  }
  for (const ValueId id : graph.inputs) write(id);
  for (const Node& node : graph.nodes) {
    in_context([&] { return graph.describe(node.origin); },
               [&] {
                 for (const ValueId id : node.inputs) {
                   if (id != kNoValue) read(id);
                 }
                 for (const ValueId id : node.outputs) write(id);
               });
  }
  for (const ValueId id : graph.outputs) read(id);
}

// How many levels of calls start at `index`. `heights` remembers those that are done.
int call_height(const Module& module, int index, int depth, std::vector<int>& heights) {
  require(index >= 0 && static_cast<size_t>(index) < heights.size(), "subgraph {} does not exist",
          index);
  if (depth + heights[index] > kMaxCallDepth) {
    fail(ErrorKind::limit, "subgraphs call each other in a cycle or over {} deep", kMaxCallDepth);
  }
  if (heights[index] > 0) return heights[index];
  int height = 1;
  for (const Node& node : module.graphs[index].nodes) {
    for (const int callee : node.op.subgraphs()) {
      height = std::max(height, 1 + call_height(module, callee, depth + 1, heights));
    }
  }
  return heights[index] = height;
}

}  // namespace

ValueId Graph::add_value(TensorType type, const Shape& shape,
                         std::shared_ptr<const Constant> constant) {
  const auto id = static_cast<ValueId>(values.size());
  values.push_back({{.index = id, .type = std::move(type), .shape = shape}, std::move(constant)});
  return id;
}

const Value& Graph::source_value(int tensor_index) const {
  if (tensor_index < 0 || tensor_index >= source_values) {
    fail(ErrorKind::invalid_argument, "tensor {} does not exist: there are {}", tensor_index,
         source_values);
  }
  return values[tensor_index];
}

std::vector<TensorView> Graph::views(std::span<const ValueId> ids) const {
  std::vector<TensorView> result;
  result.reserve(ids.size());
  for (const ValueId id : ids) {
    result.push_back(id == kNoValue ? TensorView{}
                                    : TensorView{&values[id].type, values[id].shape});
  }
  return result;
}

std::string Graph::describe(int origin) const {
  return fmt::format("{} (operator {}{})", operator_names[origin], origin,
                     index == 0 ? "" : fmt::format(" of subgraph {}", index));
}

void check_node(const Graph& graph, const Node& node) {
  const std::vector<TensorView> inputs = graph.views(node.inputs);
  std::vector<TensorView> outputs = graph.views(node.outputs);
  in_context([&] { return graph.describe(node.origin); },
             [&] {
               node.op.check({inputs, outputs});
             });
}

void check_structure(const Module& module) {
  require(!module.graphs.empty(), "the model has no subgraph");
  std::map<int, std::pair<std::set<ValueId>, std::set<ValueId>>> ends;
  for (const Signature& signature : module.signatures) {
    require(signature.subgraph >= 0 && signature.subgraph < std::ssize(module.graphs),
            "signature '{}' has no subgraph", signature.key);
    const Graph& graph = module.graphs[signature.subgraph];
    const auto [entry, is_new] = ends.try_emplace(signature.subgraph);
    auto& [inputs, outputs] = entry->second;
    if (is_new) {
      inputs.insert(graph.inputs.begin(), graph.inputs.end());
      outputs.insert(graph.outputs.begin(), graph.outputs.end());
    }
    for (const TensorInfo& input : signature.inputs) {
      require(inputs.contains(input.index), "'{}' of signature '{}' is not an input", input.name,
              signature.key);
    }
    for (const TensorInfo& output : signature.outputs) {
      require(outputs.contains(output.index), "'{}' of signature '{}' is not an output",
              output.name, signature.key);
    }
  }
  for (const Graph& graph : module.graphs) check_values(graph);
  call_depth(module);
}

int call_depth(const Module& module) {
  std::vector<int> heights(module.graphs.size());
  int depth = 0;
  for (int index = 0; index < std::ssize(module.graphs); ++index) {
    depth = std::max(depth, call_height(module, index, 0, heights));
  }
  return depth;
}

}  // namespace veery
