// The work in a convolution or matrix product, counted the same way wherever it is reported.
#pragma once

#include "ops/product.h"

namespace veery::ops {

// Needs only the operands' shapes. 0 for any other primitive.
inline int64_t multiply_adds(const Op& op, const Operands& operands) {
  const auto* matmul = op.as<MatMul>();
  const bool transposed = op.as<TransposedConv>() != nullptr;
  if (matmul == nullptr && !transposed && op.as<Conv>() == nullptr) return 0;
  const Shape& weights = operands.in(1).shape;
  // A model that is only inspected may state sizes that no machine could run.
  const auto times = [](int64_t a, int64_t b) {
    return b > 0 && a > INT64_MAX / b ? INT64_MAX : a * b;
  };
  const int64_t outputs = operands.out().element_count();
  if (matmul != nullptr)
    return times(outputs, weights[weights.rank() - (matmul->transpose_b ? 1 : 2)]);
  if (transposed) return times(operands.in(0).element_count(), weights.product(0, 3));
  return times(outputs, weights.product(1, 4));
}

}  // namespace veery::ops
