// numpy's file format for one array, versions 1 to 3, in either order and endianness.
#pragma once

#include <string>
#include <string_view>

#include "veery/tensor.h"

namespace veery::cli {

bool is_npy(std::string_view content);
Tensor parse_npy(std::string_view content);
std::string to_npy(const TensorView& tensor);

// The element type that numpy holds this one in: int8 for int4, float32 for bfloat16.
DType npy_dtype(DType dtype);

}  // namespace veery::cli
