// Appends the nodes of one source operator to a graph. Frontends build their lowering on it.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace veery::ops {

class Composer {
 public:
  using Inputs = std::vector<ValueId>;

  Composer(Graph& graph, int origin) : graph_(graph), origin_(origin) {}

  Graph& graph() const { return graph_; }
  // Both are valid until a value is added.
  const Value& value(ValueId id) const { return graph_.values[id]; }
  const TensorType& type(ValueId id) const { return value(id).type; }

  // Checks the node and appends it. An error does not name the operator: that is the caller's job.
  void add(Op op, Inputs inputs, std::vector<ValueId> outputs);
  // A node with a new output.
  ValueId compute(Op op, Inputs inputs, TensorType type);

  // The same stored values under the quantization of `like`.
  ValueId relabelled(ValueId id, ValueId like);
  ValueId integers(const std::vector<int32_t>& values);
  ValueId zero_like(ValueId id);  // A scalar of its type that stands for zero.
  ValueId stored_scalar(ValueId like, double stored);

 private:
  Graph& graph_;
  int origin_;
};

}  // namespace veery::ops
