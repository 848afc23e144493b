// Plain typed loops for the cases of elementwise.h that real models run often and that no vector
// kernel takes. Each returns whether it has computed the output.
#pragma once

#include "ops/elementwise.h"

namespace veery::ops {

// Comparisons of float32, int32 and int64, and those integers' simplest arithmetic.
bool loop_binary(const Binary& binary, const Operands& operands);
// Among bool, uint8, int32, int64 and float32.
bool loop_cast(const TensorView& from, const TensorView& to);
// Takes every type. `condition` is the first input's shape as it broadcasts.
void loop_select(const Shape& condition, const Operands& operands);

}  // namespace veery::ops
