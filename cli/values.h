// A tensor's elements in the form that a person or a JSON reader wants them.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "veery/tensor.h"

namespace veery::cli {

bool holds_floats(DType dtype);
bool holds_numbers(DType dtype);  // Floats, and integers of 8 bits or more.

// Integers stay exact, quantized numbers become real, and a complex number becomes its two parts.
using Values = std::variant<std::vector<float>, std::vector<double>, std::vector<int64_t>,
                            std::vector<uint64_t>, std::vector<std::string>>;

Values values_of(const TensorView& tensor);

}  // namespace veery::cli
