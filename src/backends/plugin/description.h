// One node as veery/plugin.h has it, and the memory that it points to.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/plugin/operations.h"
#include "graph/graph.h"
#include "veery/plugin.h"

namespace veery::plugin {

// A node's inputs, then its outputs.
std::vector<ValueId> operands_of(const Node& node);

class Description {
 public:
  // `views` has the types, shapes and any data of operands_of(node).
  Description(const Graph& graph, const Node& node, Operation operation,
              std::vector<TensorView> views);
  // Moving leaves the elements of vectors, and so the pointers, as they are.
  Description(Description&&) = default;
  Description& operator=(Description&&) = default;
  ~Description() = default;

  const VeeryNode& node() const { return node_; }
  void set_data(size_t operand, void* data) { tensors_[operand].data = data; }

 private:
  Operation operation_;
  std::vector<TensorView> views_;
  std::vector<std::string> type_names_;
  std::vector<VeeryAttribute> attributes_;
  std::vector<VeeryTensor> tensors_;
  VeeryNode node_{};
};

}  // namespace veery::plugin
