// Fits an array, or one number, to a model's input.
#pragma once

#include "veery/tensor.h"

namespace veery::cli {

// It only narrows float64 and int64, which numpy makes unasked. Any other type must be the input's.
Tensor fit_array(const Tensor& array, const TensorInfo& input);
// Each element gets that real value.
Tensor filled_with(double number, const TensorInfo& input);

}  // namespace veery::cli
