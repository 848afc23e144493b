// Which of the arithmetics of ops/product.h a convolution or product uses, and the terms that turn
// its sums into results.
#pragma once

#include "backends/opencl/routine.h"

namespace veery::opencl {

// Throws `unsupported` unless there are kernels for its types. Without `quantizes_input`, quantized
// weights that meet floats are to be dequantized.
Arithmetic arithmetic_of(const NodeContext& context, bool quantizes_input);

// These are for the current node, which has that many output channels.
Scaling scaling_of(Lowering& lowering, Arithmetic arithmetic, int64_t channels);
void set_bias_and_rounding(Lowering& lowering, Job& job, int64_t channels, ops::Clamp clamp);

}  // namespace veery::opencl
