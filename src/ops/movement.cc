#include "ops/movement.h"

#include "ops/checks.h"
#include "ops/movement_parts.h"

namespace veery::ops {
namespace {

std::vector<Move> move_all(const Operands& operands) {
  return {{.axes = {{operands.out().element_count(), 1, 1}}}};
}

Shape checked_shape(const TensorView& operand) {
  require(operand.shape.rank() <= 1, "a shape cannot have shape {}", operand.shape);
  const Shape shape(integers(operand));
  check_shape(shape);
  return shape;
}

std::vector<int> permutation_of(const Operands& operands) {
  const int rank = operands.in(0).shape.rank();
  std::vector<int> permutation;
  for (const int64_t entry : integers(operands.in(1), rank, "the permutation")) {
    const int axis = resolve_axis(entry, rank);
    require(std::ranges::count(permutation, axis) == 0, "the permutation repeats axis {}", axis);
    permutation.push_back(axis);
  }
  return permutation;
}

uint32_t reversed_axes(const Operands& operands) {
  uint32_t mask = 0;
  for (const int64_t axis : integers(operands.in(1))) {
    const uint32_t bit = 1U << resolve_axis(axis, operands.in(0).shape.rank());
    require((mask & bit) == 0, "axis {} is repeated", axis);
    mask |= bit;
  }
  return mask;
}

std::vector<int64_t> paddings_of(const Operands& operands) {
  return integers(operands.in(1), int64_t{2} * operands.in(0).shape.rank(), "the paddings");
}

}  // namespace

void check_moved_types(const Operands& operands, uint32_t shape_operands) {
  require_indices(operands, shape_operands);
  const OpTraits traits{.name = {}, .shape_operands = shape_operands};
  const TensorType& type = *operands.out().type;
  for (size_t i = 0; i < operands.inputs.size(); ++i) {
    require_types(operands, traits.is_shape_operand(i) || *operands.in(i).type == type);
  }
  for (const TensorView& output : operands.outputs) require_types(operands, *output.type == type);
}

Move block_move(const Shape& counts, const Strides& from, const Strides& to) {
  Move move;
  move.axes.reserve(counts.rank());
  for (int axis = 0; axis < counts.rank(); ++axis) {
    move.axes.push_back({counts[axis], from[axis], to[axis]});
  }
  return move;
}

void Reshape::check(const Operands& operands) const {
  require_counts(operands, 2);
  check_moved_types(operands, kShapeOperands);
}

void Reshape::infer(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  const Shape wanted(integers(operands.in(1)));
  const auto free = static_cast<int>(std::ranges::find(wanted, -1) - wanted.begin());
  Shape output = wanted;
  if (free < output.rank()) output[free] = 1;
  check_shape(output);
  if (free < output.rank()) {
    // Where the wanted shape has a zero too, the other dimensions decide.
    const bool skip_zeros = output.element_count() == 0;
    const auto count = [&](const Shape& shape) {
      int64_t product = 1;
      for (const int64_t dim : shape) product *= skip_zeros && dim == 0 ? 1 : dim;
      return product;
    };
    output[free] = count(input) / count(output);
  }
  require(output.element_count() == input.element_count(), "cannot reshape {} to {}", input,
          wanted);
  operands.out().shape = output;
}

std::vector<Move> Reshape::moves(const Operands& operands) const { return move_all(operands); }

void Squeeze::check(const Operands& operands) const {
  require_counts(operands, 1);
  check_moved_types(operands, 0);
}

void Squeeze::infer(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  uint32_t mask = 0;
  for (const int entry : axes) {
    const int axis = resolve_axis(entry, input.rank());
    require(input[axis] == 1, "axis {} of shape {} does not have one element", axis, input);
    mask |= 1U << axis;
  }
  Shape output;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (axes.empty() ? input[axis] != 1 : ((mask >> axis) & 1U) == 0) output.push_back(input[axis]);
  }
  operands.out().shape = output;
}

std::vector<Move> Squeeze::moves(const Operands& operands) const { return move_all(operands); }

void ExpandDims::check(const Operands& operands) const {
  require_counts(operands, 2);
  check_moved_types(operands, kShapeOperands);
}

void ExpandDims::infer(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  const int added = resolve_axis(integers(operands.in(1), 1, "the axis")[0], input.rank() + 1);
  Shape output = dimensions(input, 0, added);
  output.push_back(1);
  for (int axis = added; axis < input.rank(); ++axis) output.push_back(input[axis]);
  operands.out().shape = output;
}

std::vector<Move> ExpandDims::moves(const Operands& operands) const { return move_all(operands); }

void Transpose::check(const Operands& operands) const {
  require_counts(operands, 2);
  require_indices(operands, kShapeOperands);
  TensorType moved = *operands.in(0).type;
  moved.quantization.axis = operands.out().type->quantization.axis;
  require_types(operands, moved == *operands.out().type && moved.quantization.block_size == 0);
}

void Transpose::infer(const Operands& operands) const {
  Shape output;
  for (const int axis : permutation_of(operands)) output.push_back(operands.in(0).shape[axis]);
  operands.out().shape = output;
}

std::vector<Move> Transpose::moves(const Operands& operands) const {
  const Strides strides = strides_of(operands.in(0).shape);
  Strides from{};
  std::ranges::transform(permutation_of(operands), from.begin(),
                         [&](int axis) { return strides[axis]; });
  return {block_move(operands.out().shape, from, strides_of(operands.out().shape))};
}

void Reverse::check(const Operands& operands) const {
  require_counts(operands, 2);
  check_moved_types(operands, kShapeOperands);
}

void Reverse::infer(const Operands& operands) const {
  reversed_axes(operands);
  operands.out().shape = operands.in(0).shape;
}

std::vector<Move> Reverse::moves(const Operands& operands) const {
  const Shape& shape = operands.out().shape;
  const uint32_t mask = reversed_axes(operands);
  Move move = block_move(shape, strides_of(shape), strides_of(shape));
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (((mask >> axis) & 1U) == 0) continue;
    move.from_offset += (shape[axis] - 1) * move.axes[axis].from_stride;
    move.axes[axis].from_stride *= -1;
  }
  return {move};
}

void Concat::check(const Operands& operands) const {
  require_counts(operands, std::max<size_t>(operands.inputs.size(), 1));
  check_moved_types(operands, 0);
}

void Concat::infer(const Operands& operands) const {
  const Shape& first = operands.in(0).shape;
  const int along = resolve_axis(axis, first.rank());
  Shape output = first;
  output[along] = 0;
  for (const TensorView& input : operands.inputs) {
    Shape others = input.shape;
    if (others.rank() == first.rank()) others[along] = first[along];
    require(others == first, "shapes {} and {} do not join along axis {}", first, input.shape,
            along);
    output[along] += input.shape[along];
  }
  operands.out().shape = output;
}

std::vector<Move> Concat::moves(const Operands& operands) const {
  const int along = resolve_axis(axis, operands.out().shape.rank());
  const Strides to = strides_of(operands.out().shape);
  std::vector<Move> result;
  int64_t position = 0;
  for (const TensorView& input : operands.inputs) {
    Move move = block_move(input.shape, strides_of(input.shape), to);
    move.input = static_cast<int>(result.size());
    move.to_offset = position * to[along];
    position += input.shape[along];
    result.push_back(std::move(move));
  }
  return result;
}

void Pad::check(const Operands& operands) const {
  require_counts(operands, 3);
  check_moved_types(operands, kShapeOperands);
}

void Pad::infer(const Operands& operands) const {
  require(operands.in(2).element_count() == 1, "the fill value has shape {}", operands.in(2).shape);
  const std::vector<int64_t> paddings = paddings_of(operands);
  Shape output = operands.in(0).shape;
  for (int i = 0; i < std::ssize(paddings); ++i) output[i / 2] += checked_dimension(paddings[i]);
  operands.out().shape = output;
}

std::vector<Move> Pad::moves(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  const std::vector<int64_t> paddings = paddings_of(operands);
  const Strides to = strides_of(operands.out().shape);
  std::vector<Move> result{block_move(input, strides_of(input), to)};
  // Each axis in turn has a slab filled at both ends of what is left; the input is what remains.
  Shape left = operands.out().shape;
  int64_t corner = 0;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const auto fill = [&](int64_t position, int64_t count) {
      left[axis] = count;
      if (left.element_count() == 0) return;
      result.push_back(block_move(left, {}, to));
      result.back().input = 2;
      result.back().to_offset = corner + position * to[axis];
    };
    const int64_t before = paddings[size_t{2} * axis];
    fill(0, before);
    fill(before + input[axis], paddings[size_t{2} * axis + 1]);
    left[axis] = input[axis];
    corner += before * to[axis];
  }
  result.front().to_offset = corner;
  return result;
}

void Tile::check(const Operands& operands) const {
  require_counts(operands, 2);
  check_moved_types(operands, kShapeOperands);
}

void Tile::infer(const Operands& operands) const {
  Shape output = operands.in(0).shape;
  const std::vector<int64_t> repeats = integers(operands.in(1), output.rank(), "the repeats");
  for (int axis = 0; axis < output.rank(); ++axis) output[axis] *= checked_dimension(repeats[axis]);
  operands.out().shape = output;
}

std::vector<Move> Tile::moves(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  const std::vector<int64_t> repeats = integers(operands.in(1));
  const Strides from = strides_of(input);
  const Strides to = strides_of(operands.out().shape);
  if (operands.out().element_count() == 0) return {};
  Move move;
  for (int axis = 0; axis < input.rank(); ++axis) {
    move.axes.push_back({repeats[axis], 0, input[axis] * to[axis]});
    move.axes.push_back({input[axis], from[axis], to[axis]});
  }
  return {move};
}

void BroadcastTo::check(const Operands& operands) const {
  require_counts(operands, 2);
  check_moved_types(operands, kShapeOperands);
}

void BroadcastTo::infer(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  const Shape output = checked_shape(operands.in(1));
  require(broadcast(input, output) == output, "shape {} does not broadcast to {}", input, output);
  operands.out().shape = output;
}

std::vector<Move> BroadcastTo::moves(const Operands& operands) const {
  const Shape& output = operands.out().shape;
  return {block_move(output, broadcast_strides(operands.in(0).shape, output), strides_of(output))};
}

}  // namespace veery::ops
