// How scatters, segments and windows merge an element into a result. It works on stored values.
#pragma once

#include <cstdint>

#include "veery/tensor.h"

namespace veery::ops {

// On booleans, sum and max are "or", and product and min are "and".
enum class Combiner : uint8_t { replace, sum, product, max, min };

// Merges from[i * step] into into[i], for `count` elements.
using Combine = void (*)(std::byte* into, const std::byte* from, int64_t count, int64_t step);

// Throws for a type that holds no real numbers.
Combine combine_function(Combiner combiner, DType dtype);

}  // namespace veery::ops
