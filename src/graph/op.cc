#include "graph/op.h"

#include "graph/types.h"

namespace veery {

void Op::infer(const Operands& operands) const {
  held_->infer(operands);
  for (const TensorView& output : operands.outputs) check_shape(output.shape);
}

}  // namespace veery
