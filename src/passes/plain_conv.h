// The convolutions whose pixels a pass may regroup.
#pragma once

#include "graph/graph.h"
#include "ops/product.h"

namespace veery {

// Null for any other node, and for dynamic range, where all of an image's pixels decide its scale.
inline const ops::Conv* plain_conv(const Graph& graph, const Node& node) {
  const auto* conv = node.op.as<ops::Conv>();
  if (conv == nullptr) return nullptr;
  const Value& weights = graph.values[node.inputs[1]];
  const bool dynamic = weights.type.quantized() && !graph.values[node.inputs[0]].type.quantized();
  return weights.constant && weights.shape.rank() == 4 && !dynamic ? conv : nullptr;
}

}  // namespace veery
