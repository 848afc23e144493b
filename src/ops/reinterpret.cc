#include "ops/reinterpret.h"

#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/native.h"
#include "ops/positions.h"

namespace veery::ops {
namespace {

// Whether the bytes in memory are those of the format, and any of them make a value.
bool has_plain_bytes(DType dtype) {
  return is_native(dtype) || is_float(dtype) || is_complex(dtype) || dtype == DType::boolean;
}

}  // namespace

void Bitcast::check(const Operands& operands) const {
  require_counts(operands, 1);
  require_types(operands,
                has_plain_bytes(operands.in(0).dtype()) && has_plain_bytes(operands.out().dtype()));
}

void Bitcast::infer(const Operands& operands) const {
  const int64_t from = element_size(operands.in(0));
  const int64_t to = element_size(operands.out());
  Shape shape = operands.in(0).shape;
  if (from > to) shape.push_back(from / to);
  if (from < to) {
    require(shape.rank() > 0 && shape[shape.rank() - 1] == to / from,
            "shape {} does not end in the {} elements that make one {}", shape, to / from,
            operands.out().dtype());
    shape = dimensions(shape, 0, shape.rank() - 1);
  }
  operands.out().shape = shape;
}

void Bitcast::evaluate(const Operands& operands) const {
  copy_elements(operands.in(0), operands.out());
}

void BroadcastShapes::check(const Operands& operands) const {
  require_counts(operands, 2);
  require_indices(operands, 0b11);
  require_types(operands, operands.in(0).dtype() == operands.out().dtype() &&
                              operands.in(1).dtype() == operands.out().dtype());
}

void BroadcastShapes::infer(const Operands& operands) const {
  for (const TensorView& input : operands.inputs) require_rank(input, 1, "a shape");
  operands.out().shape = {std::max(operands.in(0).shape[0], operands.in(1).shape[0])};
}

void BroadcastShapes::evaluate(const Operands& operands) const {
  const auto shape_in = [](const TensorView& tensor) {
    Shape shape;
    for (int64_t i = 0; i < tensor.shape[0]; ++i) shape.push_back(Indices(tensor)[i]);
    return shape;
  };
  const Shape shape = broadcast(shape_in(operands.in(0)), shape_in(operands.in(1)));
  const Elements output(operands.out());
  for (int axis = 0; axis < shape.rank(); ++axis) output.set_integer(axis, shape[axis]);
}

}  // namespace veery::ops
