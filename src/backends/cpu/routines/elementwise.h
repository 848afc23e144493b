// Elementwise stages.
#pragma once

#include "backends/cpu/lowering.h"

namespace veery::cpu {

struct Operand {
  PlaneId plane;
  Shape shape;
};

// Adds `op` on two operands that broadcast to `shape`.
PlaneId add_binary(Lowering& lowering, PointwiseOp op, Operand a, Operand b, const Shape& shape,
                   size_t output_size);

// For a stage that is nothing but its epilogue.
std::unique_ptr<Routine> make_elementwise_routine(const Plane& output);

}  // namespace veery::cpu
