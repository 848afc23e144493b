#include "ops/scatter.h"

#include "graph/checkpoint.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/native.h"
#include "ops/positions.h"

namespace veery::ops {
namespace {

// `indices` and `values` have a bit for each input of that kind. Values have the output's type.
void check_placed(const Operands& operands, uint32_t indices, uint32_t values) {
  require_indices(operands, indices);
  for (size_t i = 0; i < operands.inputs.size(); ++i) {
    require_types(operands,
                  ((values >> i) & 1U) == 0 || operands.in(i).dtype() == operands.out().dtype());
  }
}

struct IndexRows {
  Shape rows;
  int64_t depth = 1;
};

IndexRows index_rows(const ScatterNd& op, const Shape& indices) {
  if (op.sparse && indices.rank() < 2) return {{indices.element_count()}};
  require(indices.rank() > 0, "the indices are a scalar");
  return {dimensions(indices, 0, indices.rank() - 1), indices[indices.rank() - 1]};
}

}  // namespace

void ScatterNd::check(const Operands& operands) const {
  require_counts(operands, 4);
  check_placed(operands, 0b0101, 0b1010);
  combine_function(combiner, operands.out().dtype());
}

void ScatterNd::infer(const Operands& operands) const {
  require_scalar(operands.in(3), "the default value");
  const Shape output(integers(operands.in(2)));
  const Shape& indices = operands.in(0).shape;
  const Shape& updates = operands.in(1).shape;
  const auto [rows, depth] = index_rows(*this, indices);
  require(sparse ? depth == output.rank() : depth <= output.rank(),
          "indices of shape {} do not fit shape {}", indices, output);
  const Shape wanted = joined(rows, dimensions(output, static_cast<int>(depth), output.rank()));
  require(updates == wanted || (sparse && updates.rank() == 0),
          "the updates have shape {} instead of {}", updates, wanted);
  operands.out().shape = output;
}

void ScatterNd::evaluate(const Operands& operands) const {
  const TensorView& updates = operands.in(1);
  const TensorView& output = operands.out();
  const IndexRows layout = index_rows(*this, operands.in(0).shape);
  const auto depth = static_cast<int>(layout.depth);
  const int64_t count = output.shape.product(depth, output.shape.rank());
  const int64_t bytes = count * element_size(output);
  const int64_t update_stride = updates.shape.rank() == 0 ? 0 : bytes;
  const Indices indices(operands.in(0));
  const Combine combine = combine_function(combiner, output.dtype());
  const int64_t rows = count > 0 ? layout.rows.element_count() : 0;
  if (depth == 0) checkpoint(static_cast<double>(rows));  // They take no memory.
  fill_elements(output, operands.in(3));
  for (int64_t row = 0; row < rows; ++row) {
    combine(output.bytes() + indices.slice(row, depth, output.shape) * bytes,
            updates.bytes() + row * update_stride, count, 1);
  }
}

void ReduceSegments::check(const Operands& operands) const {
  require_counts(operands, 4);
  check_placed(operands, 0b0110, 0b1001);
  combine_function(combiner, operands.out().dtype());
}

void ReduceSegments::infer(const Operands& operands) const {
  require_scalar(operands.in(3), "the first value");
  const Shape& data = operands.in(0).shape;
  const Shape& ids = operands.in(1).shape;
  require(ids.rank() <= data.rank() && dimensions(data, 0, ids.rank()) == ids,
          "segment ids of shape {} do not fit data of shape {}", ids, data);
  const int64_t count = integers(operands.in(2), 1, "the number of segments")[0];
  operands.out().shape =
      joined({checked_dimension(count)}, dimensions(data, ids.rank(), data.rank()));
}

void ReduceSegments::evaluate(const Operands& operands) const {
  const TensorView& output = operands.out();
  const int64_t count = output.shape.product(1, output.shape.rank());
  const int64_t bytes = count * element_size(output);
  const Indices ids(operands.in(1));
  const Combine combine = combine_function(combiner, output.dtype());
  fill_elements(output, operands.in(3));
  for (int64_t i = 0, slices = operands.in(1).element_count(); i < slices; ++i) {
    if (sorted && ids[i] < (i == 0 ? 0 : ids[i - 1])) {
      fail(ErrorKind::invalid_argument, "segment id {} is negative or out of order", ids[i]);
    }
    if (ids[i] < 0) continue;
    combine(output.bytes() + ids.within(i, output.shape[0]) * bytes,
            operands.in(0).bytes() + i * bytes, count, 1);
  }
}

void OneHot::check(const Operands& operands) const {
  require_counts(operands, 4);
  check_placed(operands, 0b0011, 0b1100);
}

void OneHot::infer(const Operands& operands) const {
  require_scalar(operands.in(2), "the on value");
  require_scalar(operands.in(3), "the off value");
  const Shape& indices = operands.in(0).shape;
  const int added = resolve_axis(axis, indices.rank() + 1);
  Shape outer = dimensions(indices, 0, added);
  outer.push_back(checked_dimension(integers(operands.in(1), 1, "the depth")[0]));
  operands.out().shape = joined(outer, dimensions(indices, added, indices.rank()));
}

void OneHot::evaluate(const Operands& operands) const {
  const TensorView& output = operands.out();
  const int added = resolve_axis(axis, output.shape.rank());
  const int64_t depth = output.shape[added];
  const int64_t inner = output.shape.product(added + 1, output.shape.rank());
  const int64_t size = element_size(output);
  const Indices indices(operands.in(0));
  fill_elements(output, operands.in(3));
  for (int64_t i = 0, count = operands.in(0).element_count(); i < count; ++i) {
    if (indices[i] < 0 || indices[i] >= depth) continue;
    const int64_t place = (i / inner * depth + indices[i]) * inner + i % inner;
    std::copy_n(operands.in(2).bytes(), size, output.bytes() + place * size);
  }
}

void UpdateSlice::check(const Operands& operands) const {
  require_counts(operands, 3);
  check_placed(operands, 0b100, 0b011);
}

void UpdateSlice::infer(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  const Shape& update = operands.in(1).shape;
  require(std::ranges::equal(update, input, std::less_equal{}),
          "an update of shape {} does not fit shape {}", update, input);
  require(operands.in(2).element_count() == input.rank(),
          "start indices of shape {} do not fit shape {}", operands.in(2).shape, input);
  operands.out().shape = input;
}

void UpdateSlice::evaluate(const Operands& operands) const {
  const TensorView& update = operands.in(1);
  const TensorView& output = operands.out();
  const int rank = output.shape.rank();
  const int64_t size = element_size(output);
  copy_elements(operands.in(0), output);
  if (update.element_count() == 0) return;
  const Indices starts(operands.in(2));
  const Strides strides = strides_of(output.shape);
  int64_t corner = 0;
  int outer = 0;  // From this axis on, a part of the update stays in one piece.
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t room = output.shape[axis] - update.shape[axis];
    corner += std::clamp<int64_t>(starts[axis], 0, room) * strides[axis];
    if (room > 0) outer = axis;
  }
  const int64_t bytes = update.shape.product(outer, rank) * size;
  const std::byte* from = update.bytes();
  for_each_position(dimensions(update.shape, 0, outer), [&](const Position& position) {
    std::copy_n(from, bytes,
                output.bytes() + (corner + offset_of(position, strides, outer)) * size);
    from += bytes;
  });
}

void ReverseSequence::check(const Operands& operands) const {
  require_counts(operands, 2);
  check_placed(operands, 0b10, 0b01);
  require(sequence_axis >= 0 && batch_axis >= 0 && sequence_axis != batch_axis,
          "the sequence and the batch cannot have axes {} and {}", sequence_axis, batch_axis);
}

void ReverseSequence::infer(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  resolve_axis(std::max(sequence_axis, batch_axis), input.rank());
  require(operands.in(1).shape == Shape{input[batch_axis]},
          "lengths of shape {} do not fit axis {} of shape {}", operands.in(1).shape, batch_axis,
          input);
  operands.out().shape = input;
}

void ReverseSequence::evaluate(const Operands& operands) const {
  const TensorView& input = operands.in(0);
  if (input.element_count() == 0) return;
  const int outer = std::max(sequence_axis, batch_axis) + 1;
  const int64_t size = element_size(input);
  const int64_t steps = input.shape[sequence_axis];
  const Strides strides = strides_of(input.shape);
  const Indices lengths(operands.in(1));
  std::byte* to = operands.out().bytes();
  for_each_position(dimensions(input.shape, 0, outer), [&](Position position) {
    const int64_t length = lengths[position[batch_axis]];
    if (length < 0 || length > steps) {
      fail(ErrorKind::invalid_argument, "length {} does not fit a sequence of {}", length, steps);
    }
    int64_t& step = position[sequence_axis];
    if (step < length) step = length - 1 - step;
    to = std::copy_n(input.bytes() + offset_of(position, strides, outer) * size,
                     strides[outer - 1] * size, to);
  });
}

}  // namespace veery::ops
