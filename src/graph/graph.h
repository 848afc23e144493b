// The one form that every frontend produces and every backend consumes. Each value is written once,
// and nodes are in running order. Only the shapes of constants are binding: all others are inferred
// anew for each set of input shapes, so nothing may be lowered in a way that depends on them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/constant.h"
#include "graph/op.h"
#include "veery/signature.h"
#include "veery/tensor.h"

namespace veery {

using ValueId = int32_t;
constexpr ValueId kNoValue = -1;  // An omitted optional input.

struct Value : TensorInfo {
  std::shared_ptr<const Constant> constant{};
};

struct Node {
  Op op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  int origin = 0;  // The source operator it came from: an index into Graph::operator_names.

  ValueId input(size_t position) const {
    return position < inputs.size() ? inputs[position] : kNoValue;
  }
};

struct Graph {
  int index = 0;  // In the module.
  // The first `source_values` are the source's tensors, under their own indices. Passes may add
  // values but never renumber them.
  std::vector<Value> values;
  int source_values = 0;
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<std::string> operator_names;

  ValueId add_value(TensorType type, const Shape& shape = {},
                    std::shared_ptr<const Constant> constant = nullptr);
  bool is_constant(ValueId value) const { return values[value].constant != nullptr; }
  // For an index from a user, who knows only the source's tensors.
  const Value& source_value(int tensor_index) const;
  // Types and declared shapes, without data.
  std::vector<TensorView> views(std::span<const ValueId> ids) const;
  // "CONV_2D (operator 3)", with the subgraph where it is not the main one.
  std::string describe(int origin) const;
};

struct Module {
  std::vector<Graph> graphs;  // The first is the main one.
  std::vector<Signature> signatures;
  int state_count = 0;      // Slots for Host::state.
  size_t stored_bytes = 0;  // Of its files, or else of the constants that it was given.
};

// Runs the node's own check, naming its source operator in any error.
void check_node(const Graph& graph, const Node& node);

// Checks what the runtime relies on: values are written once and before they are read, constants
// have their shape's size, and subgraphs exist and do not call each other in a cycle.
void check_structure(const Module& module);

// The longest chain of calls: 1 if no graph calls another. Throws for a cycle.
int call_depth(const Module& module);

}  // namespace veery
