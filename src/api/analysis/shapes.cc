#include "api/analysis/shapes.h"

#include "graph/fail.h"

namespace veery {
namespace {

bool has_free_dimension(const TensorInfo& tensor) {
  return std::ranges::count(tensor.shape_signature, -1) > 0;
}

class Inference {
 public:
  explicit Inference(const Graph& graph)
      : graph_(graph), known_(graph.values.size()), data_(graph.values.size()) {
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
      result_.views.push_back({&graph.values[id].type, graph.values[id].shape});
      known_[id] = graph.is_constant(id);
    }
    for (const ValueId id : graph.inputs) known_[id] = true;
  }

  InferredShapes run() && {
    for (const Node& node : graph_.nodes) {
      bool inferred = false;
      try {
        inferred = infer(node);
      } catch (const Error& error) {
        if (result_.first_error.empty()) {
          result_.first_error = fmt::format("{}: {}", graph_.describe(node.origin), error.what());
        }
      }
      result_.inferred.push_back(inferred);
      for (const ValueId id : node.outputs) {
        const Value& stated = graph_.values[id];
        known_[id] = inferred || (stated.shape.rank() > 0 && !has_free_dimension(stated));
      }
    }
    return std::move(result_);
  }

 private:
  // Null unless the value is small and follows from constants and shapes.
  void* data_of(ValueId id) {
    const auto& constant = graph_.values[id].constant;
    if (constant && !data_[id] && constant->size() <= Constant::kSmallBytes) {
      data_[id] = constant->load();
    }
    return data_[id] ? data_[id]->data() : nullptr;
  }

  bool infer(const Node& node) {
    const OpTraits& traits = node.op.traits();
    if (traits.dynamic || !node.op.subgraphs().empty()) return false;
    bool computable = !traits.needs_host && !traits.has_effects;
    std::vector<TensorView> inputs(node.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      if (id == kNoValue) continue;
      inputs[i] = result_.views[id];
      inputs[i].data = data_of(id);
      if (!known_[id] || (traits.is_shape_operand(i) && inputs[i].data == nullptr)) return false;
      computable = computable && (traits.reads_only_shapes || inputs[i].data != nullptr);
    }
    std::vector<TensorView> outputs = graph_.views(node.outputs);
    node.op.infer({inputs, outputs});
    for (size_t i = 0; i < outputs.size(); ++i) {
      result_.views[node.outputs[i]].shape = outputs[i].shape;
      computable = computable && outputs[i].byte_size() <= Constant::kSmallBytes;
    }
    if (!computable) return true;
    std::vector<std::shared_ptr<const Buffer>> results;
    for (TensorView& output : outputs) {
      output.data = results.emplace_back(std::make_shared<Buffer>(output.byte_size()))->data();
    }
    node.op.evaluate({inputs, outputs});
    for (size_t i = 0; i < outputs.size(); ++i) data_[node.outputs[i]] = results[i];
    return true;
  }

  const Graph& graph_;
  std::vector<bool> known_;
  std::vector<std::shared_ptr<const Buffer>> data_;
  InferredShapes result_;
};

Shape without_ones(const Shape& shape) {
  Shape result;
  for (const int64_t size : shape) {
    if (size != 1) result.push_back(size);
  }
  return result;
}

bool agrees(const TensorInfo& stated, Shape inferred, ShapeCheck check) {
  if (stated.shape.rank() == 0) return true;  // That is also how a file states no shape.
  for (int axis = 0; axis < inferred.rank(); ++axis) {
    if (inferred.rank() == std::ssize(stated.shape_signature) && stated.shape_signature[axis] < 0) {
      inferred[axis] = stated.shape[axis];
    }
  }
  return check == ShapeCheck::exact ? stated.shape == inferred
                                    : without_ones(stated.shape) == without_ones(inferred);
}

}  // namespace

InferredShapes infer_shapes(const Graph& graph) { return Inference(graph).run(); }

void check_stated_shapes(const Graph& graph, ShapeCheck check) {
  if (check == ShapeCheck::none) return;
  const InferredShapes shapes = infer_shapes(graph);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const ValueId id : graph.nodes[i].outputs) {
      if (!shapes.inferred[i] || id >= graph.source_values) continue;
      const Value& stated = graph.values[id];
      require(agrees(stated, shapes.views[id].shape, check),
              "{} gives the shape {}, but the model states {} for tensor {} \"{}\"",
              graph.describe(graph.nodes[i].origin), shapes.views[id].shape, stated.shape, id,
              stated.name);
    }
  }
  // The 1 that stands for a free dimension need not be a size that the model accepts.
  const auto is_free = [&](ValueId id) { return has_free_dimension(graph.values[id]); };
  require(shapes.first_error.empty() || std::ranges::any_of(graph.inputs, is_free), "{}",
          shapes.first_error);
}

}  // namespace veery
