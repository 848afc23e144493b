// Describes a convolution, a transposed convolution or a matrix product as the parts that the one
// product kernel computes (kernels/arguments.h).
#pragma once

#include "backends/opencl/lowering.h"
#include "backends/opencl/panels.h"

namespace veery::opencl {

// Throws `unsupported` if the shape is not that of the node's weights.
Panels panels_of(const Op& op, const Shape& weights);

struct ProductParts {
  std::string_view name;
  ops::Clamp clamp;
  int64_t channels;        // Of the output.
  int64_t range_length;    // Elements of the input that share a dynamic quantization.
  ProductArguments sizes;  // Without those that follow from the panels and the parts.
  std::vector<Part> parts{};
};

// For the current node. A transposed left matrix is taken to have been put right.
ProductParts parts_of(const Lowering& lowering, const Panels& panels);

}  // namespace veery::opencl
