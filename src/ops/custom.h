// Calls a function of the user's, for a custom operator that Veery does not have.
#pragma once

#include <vector>

#include "graph/op.h"
#include "veery/custom_operator.h"

namespace veery::ops {

struct Custom {
  static constexpr std::string_view kName = "custom";
  static constexpr bool kHasEffects = true;
  std::shared_ptr<const CustomOperator> function;  // Nodes share it, as they would a plain one.
  std::vector<std::byte> options;
  std::vector<TensorInfo> outputs;
  int state_slot = 0;

  void check(const Operands& /*operands*/) const {}
  void evaluate(const Operands& operands, Host& host) const;
};

}  // namespace veery::ops
