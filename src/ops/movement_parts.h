// What the movement primitives share.
#pragma once

#include "graph/op.h"
#include "ops/broadcast.h"

namespace veery::ops {

// Inputs that are not shape operands must have the type of every output.
void check_moved_types(const Operands& operands, uint32_t shape_operands);

// Copies a block of `counts` elements.
Move block_move(const Shape& counts, const Strides& from, const Strides& to);

}  // namespace veery::ops
