// Primitives that run a subgraph once, and give its results.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "graph/op.h"

namespace veery::ops {

// The subgraph's inputs -> its outputs. passes/inline_calls.cc removes most of these.
struct Call {
  static constexpr std::string_view kName = "call";
  static constexpr bool kHasEffects = true;  // Its subgraph may assign variables.
  int subgraph = 0;

  std::vector<int> subgraphs() const { return {subgraph}; }
  void check(const Operands& operands) const;
  // What check() cannot see: that the subgraph takes and gives these types.
  static void check_subgraph(const Graph& callee, std::span<const TensorView> arguments,
                             std::span<const TensorView> results);
  void evaluate(const Operands& operands, Host& host) const;
};

// choice, then the inputs of every branch -> the outputs of the chosen one. The choice is a boolean
// or an integer that counts from zero, and one outside the list means the last.
struct Branch {
  static constexpr std::string_view kName = "branch";
  static constexpr bool kHasEffects = true;
  std::vector<int> branches{};

  std::vector<int> subgraphs() const { return branches; }
  void check(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

}  // namespace veery::ops
