// Strings and types under 8 bits, which C clients see packed and Veery's sessions do not.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "tflite/c/common.h"
#include "veery/tensor.h"

namespace veery::compat {

bool is_packed(DType dtype);
// The bytes that a C client sees for that many elements; 0 for strings.
size_t c_byte_size(DType dtype, size_t elements);

// Both make the tensor own its data.
void pack(const TensorView& source, TfLiteTensor& tensor);
void pack_strings(std::span<const std::string_view> strings, TfLiteTensor& tensor);

// Fills `target`, whose strings then point into the tensor's data.
void unpack(const TfLiteTensor& tensor, const TensorView& target);
// Both throw if the tensor's data is not a list of strings.
int string_count(const TfLiteTensor& tensor);
std::string_view string_at(const TfLiteTensor& tensor, int index);

}  // namespace veery::compat
