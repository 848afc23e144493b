// What a node costs, from its shapes alone, so that a run past a limit is refused before it starts.
#pragma once

#include "graph/op.h"

namespace veery::ops {

struct Work {
  // Both as max_operations counts them.
  double in_kernels = 0;
  double in_reference = 0;
  // About the most that reference evaluation allocates beside the operands.
  size_t reference_bytes = 0;
};

// The operands must have passed infer(), and the shape operands have their data.
Work work_of(const Op& op, const Operands& operands);

// That of a node which reads or writes these tensors once.
double operations_over(std::span<const TensorView> tensors);
// Handing tensors to a node or a subgraph takes time even if they have no elements.
constexpr double operations_to_pass(size_t tensors) {
  return 1024 + 256 * static_cast<double>(tensors);
}

}  // namespace veery::ops
