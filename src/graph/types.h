// Facts about element types and shapes, beyond the public ones.
#pragma once

#include <cstdint>

#include "veery/tensor.h"

namespace veery {

bool is_float(DType dtype);
bool is_integer(DType dtype);  // Not boolean or resource.
bool is_complex(DType dtype);

struct IntegerRange {
  int64_t lowest = 0;
  int64_t highest = 0;  // INT64_MAX for uint64.
};
IntegerRange range_of(DType dtype);

constexpr int64_t kMaxDimension = INT32_MAX;
constexpr int64_t kMaxElements = int64_t{1} << 32;

// Throws unless each dimension and their product are within the limits. Every shape that reaches
// a primitive or a backend has passed this, so products of its dimensions cannot overflow.
void check_shape(const Shape& shape);

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace veery
