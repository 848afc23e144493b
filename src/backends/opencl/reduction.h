// Reductions and softmax, and the launches of their kernels that other routines need.
#pragma once

#include "backends/opencl/lowering.h"

namespace veery::opencl {

constexpr KernelName kReduce{"reduction.cl", "reduce"};
constexpr KernelName kQuantizeRows{"reduction.cl", "quantize_rows"};

// Combines (stored - affine.zero) along the axes in `mask`, and multiplies by affine.scale.
Launch reduce_launch(Lowering& lowering, ValueId input, uint32_t mask, Combination combination,
                     Affine affine);

// Gives a dynamic-range product bytes in place of its input, and a range for each `length` of them.
void quantize_input(Lowering& lowering, Job& product, int64_t elements, int64_t length);

}  // namespace veery::opencl
