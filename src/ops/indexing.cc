#include "ops/indexing.h"

#include "ops/broadcast.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/positions.h"

namespace veery::ops {
namespace {

void check_gather(const Operands& operands) {
  require_counts(operands, 2);
  const TensorView& indices = operands.in(1);
  require_types(operands, *operands.in(0).type == *operands.out().type &&
                              (is_index(indices) || indices.dtype() == DType::int16));
}

struct GatherAxes {
  int axis;
  int batch_dims;
};

GatherAxes axes_of(const Gather& op, const Operands& operands) {
  const Shape& input = operands.in(0).shape;
  const Shape& indices = operands.in(1).shape;
  const int axis = resolve_axis(op.axis, input.rank());
  const int batch_dims = op.batch_dims < 0 ? op.batch_dims + indices.rank() : op.batch_dims;
  require(batch_dims >= 0 && batch_dims <= std::min(axis, indices.rank()) &&
              dimensions(input, 0, batch_dims) == dimensions(indices, 0, batch_dims),
          "shapes {} and {} do not share {} batch dimensions before axis {}", input, indices,
          op.batch_dims, axis);
  return {axis, batch_dims};
}

}  // namespace

void Gather::check(const Operands& operands) const { check_gather(operands); }

void Gather::infer(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  const Shape& indices = operands.in(1).shape;
  const GatherAxes axes = axes_of(*this, operands);
  const Shape outer =
      joined(dimensions(input, 0, axes.axis), dimensions(indices, axes.batch_dims, indices.rank()));
  operands.out().shape = joined(outer, dimensions(input, axes.axis + 1, input.rank()));
}

void Gather::evaluate(const Operands& operands) const {
  if (operands.out().element_count() == 0) return;
  const TensorView& input = operands.in(0);
  const Shape& shape = input.shape;
  const GatherAxes axes = axes_of(*this, operands);
  const Indices indices(operands.in(1));
  const int64_t picks = operands.in(1).shape.product(axes.batch_dims, operands.in(1).shape.rank());
  const int64_t length = shape[axes.axis];
  const int64_t bytes =
      shape.product(axes.axis + 1, shape.rank()) * static_cast<int64_t>(size_of(input.dtype()));
  std::byte* to = operands.out().bytes();
  for (int64_t outer = 0; outer < shape.product(0, axes.axis); ++outer) {
    const int64_t batch = outer / shape.product(axes.batch_dims, axes.axis);
    for (int64_t pick = 0; pick < picks; ++pick) {
      const int64_t index = indices.within(batch * picks + pick, length);
      to = std::copy_n(input.bytes() + (outer * length + index) * bytes, bytes, to);
    }
  }
}

void GatherNd::check(const Operands& operands) const { check_gather(operands); }

void GatherNd::infer(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  const Shape& indices = operands.in(1).shape;
  require(indices.rank() > 0 && indices[indices.rank() - 1] <= input.rank(),
          "indices of shape {} do not fit shape {}", indices, input);
  const auto depth = static_cast<int>(indices[indices.rank() - 1]);
  operands.out().shape =
      joined(dimensions(indices, 0, indices.rank() - 1), dimensions(input, depth, input.rank()));
}

void GatherNd::evaluate(const Operands& operands) const {
  if (operands.out().element_count() == 0) return;
  const TensorView& input = operands.in(0);
  const Shape& rows = operands.in(1).shape;
  const auto depth = static_cast<int>(rows[rows.rank() - 1]);
  const Indices indices(operands.in(1));
  const int64_t bytes =
      input.shape.product(depth, input.shape.rank()) * static_cast<int64_t>(size_of(input.dtype()));
  std::byte* to = operands.out().bytes();
  for (int64_t row = 0, count = rows.product(0, rows.rank() - 1); row < count; ++row) {
    to = std::copy_n(input.bytes() + indices.slice(row, depth, input.shape) * bytes, bytes, to);
  }
}

void Where::check(const Operands& operands) const {
  require_counts(operands, 1);
  require_types(operands, (is_number(operands.in(0)) || operands.in(0).dtype() == DType::boolean) &&
                              operands.out().dtype() == DType::int64);
}

void Where::evaluate(const Operands& operands, Host& host) const {
  const Shape& shape = operands.in(0).shape;
  const int64_t size = shape.element_count();
  const Elements input(operands.in(0));
  int64_t count = 0;
  for (int64_t i = 0; i < size; ++i) count += input.stored(i) != 0 ? 1 : 0;
  const Shape result{count, shape.rank()};
  check_shape(result);
  auto to = host.allocate_output(0, result).as<int64_t>().begin();
  const Strides strides = strides_of(shape);
  for (int64_t i = 0; i < size; ++i) {
    if (input.stored(i) == 0) continue;
    for (int axis = 0; axis < shape.rank(); ++axis) *to++ = i / strides[axis] % shape[axis];
  }
}

void ShapeOf::check(const Operands& operands) const {
  require_counts(operands, 1);
  require_types(operands, is_index(operands.out()));
}

void ShapeOf::infer(const Operands& operands) const {
  operands.out().shape = {operands.in(0).shape.rank()};
}

void ShapeOf::evaluate(const Operands& operands) const {
  const Shape& shape = operands.in(0).shape;
  const Elements output(operands.out());
  for (int axis = 0; axis < shape.rank(); ++axis) output.set_integer(axis, shape[axis]);
}

}  // namespace veery::ops
