// Shapes as values of the graph, for rules that must follow a resize. Planning computes them.
#pragma once

#include "frontends/tflite/lowering.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace veery::tflite {

// Those of `id` in [first, last).
inline ValueId dimensions(Lowering& op, ValueId id, int first, int last) {
  return op.compute(ops::Slice{},
                    {op.compute(ops::ShapeOf{}, {id}, {DType::int32}), op.integers({first}),
                     op.integers({last - first})},
                    {DType::int32});
}

// One shape from lists of dimensions.
inline ValueId joined(Lowering& op, const Lowering::Inputs& parts) {
  return op.compute(ops::Concat{}, parts, {DType::int32});
}

inline ValueId reshaped(Lowering& op, ValueId id, const Lowering::Inputs& parts) {
  const ValueId shape = joined(op, parts);
  return op.compute(ops::Reshape{}, {id, shape}, op.type(id));
}

}  // namespace veery::tflite
