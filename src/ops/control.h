// Primitives that call subgraphs or keep state between runs.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "graph/op.h"

namespace veery::ops {

// The loop's values -> their last ones. Both subgraphs take them all; the condition gives one
// boolean and the body their successors, whose shapes may differ.
struct While {
  static constexpr std::string_view kName = "while";
  static constexpr bool kHasEffects = true;  // Its subgraphs may assign variables.
  int condition = 0;
  int body = 0;

  std::vector<int> subgraphs() const { return {condition, body}; }
  void check(const Operands& operands) const;
  // What check() cannot see: that the subgraphs take and give the types of `values`.
  static void check_subgraphs(std::span<const TensorView> values, const Graph& condition,
                              const Graph& body);
  void evaluate(const Operands& operands, Host& host) const;
};

// Runs a subgraph without inputs, unless the session's state says that it has run.
struct CallOnce {
  static constexpr std::string_view kName = "call_once";
  static constexpr bool kHasEffects = true;
  int subgraph = 0;
  int slot = 0;

  std::vector<int> subgraphs() const { return {subgraph}; }
  void check(const Operands& operands) const;
  void infer(const Operands& /*operands*/) const {}
  void evaluate(const Operands& operands, Host& host) const;
};

// handle -> the value last assigned. A handle is a DType::resource scalar: a slot of Host::state.
struct ReadVariable {
  static constexpr std::string_view kName = "read_variable";

  void check(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

// handle, value.
struct AssignVariable {
  static constexpr std::string_view kName = "assign_variable";
  static constexpr bool kHasEffects = true;

  void check(const Operands& operands) const;
  void infer(const Operands& /*operands*/) const {}
  void evaluate(const Operands& operands, Host& host) const;
};

}  // namespace veery::ops
