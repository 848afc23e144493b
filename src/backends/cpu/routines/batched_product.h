// A product whose second operand is known only at run time, and is packed as it comes.
#pragma once

#include "backends/cpu/routines/arithmetic.h"
#include "ops/product.h"

namespace veery::cpu {

void lower_batched_product(Lowering& lowering, const Node& node, const ops::MatMul& matmul,
                           const ProductTypes& types);

// The plane of a product's first operand, with one row of its depth in each pixel.
PlaneId rows_of(Lowering& lowering, const Node& node, const ops::MatMul& matmul, int64_t depth);

}  // namespace veery::cpu
