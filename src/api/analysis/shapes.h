// The shapes of a graph's values at its stated input shapes, found without compiling or running it.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "veery/model.h"

namespace veery {

struct InferredShapes {
  // By value. Where inference cannot tell (after a stand-in, or a size that depends on data), the
  // stated shape.
  std::vector<TensorView> views;
  std::vector<bool> inferred;  // By node: whether its outputs' shapes follow from its inputs'.
  std::string first_error;     // Of a node that refuses its inputs' shapes.
};

InferredShapes infer_shapes(const Graph& graph);

// Throws for the first tensor whose stated shape is not the inferred one.
void check_stated_shapes(const Graph& graph, ShapeCheck check);

}  // namespace veery
