// The primitives of rearrange.h that move blocks and diagonals.
#include "ops/rearrange.h"

#include "ops/checks.h"
#include "ops/movement_parts.h"

namespace veery::ops {
namespace {

std::vector<Move> directed(Move move, bool inverse) {
  if (inverse) {
    for (MoveAxis& axis : move.axes) std::swap(axis.from_stride, axis.to_stride);
  }
  return {std::move(move)};
}

int64_t divided(const Shape& shape, int axis, int64_t divisor) {
  require(shape[axis] % divisor == 0, "axis {} of shape {} does not divide into blocks of {}", axis,
          shape, divisor);
  return shape[axis] / divisor;
}

Shape blocks_of(const Operands& operands) {
  const Shape& input = operands.in(0).shape;
  require(input.rank() >= 3, "shape {} has no spatial axis", input);
  const Shape blocks(integers(operands.in(1), input.rank() - 2, "the block shape"));
  check_shape(blocks);
  require(blocks.element_count() > 0, "the block shape {} is empty", blocks);
  return blocks;
}

}  // namespace

void SpaceToDepth::check(const Operands& operands) const {
  require_counts(operands, 1);
  require(block > 0, "block size {} is not positive", block);
  check_shape({block, block});
  check_moved_types(operands, 0);
}

void SpaceToDepth::infer(const Operands& operands) const {
  require_rank(operands.in(0), 4, "the input");
  const Shape& input = operands.in(0).shape;
  const int64_t area = int64_t{block} * block;
  operands.out().shape =
      inverse
          ? Shape{input[0], input[1] * block, input[2] * block, divided(input, 3, area)}
          : Shape{input[0], divided(input, 1, block), divided(input, 2, block), input[3] * area};
}

std::vector<Move> SpaceToDepth::moves(const Operands& operands) const {
  const Shape& deep = inverse ? operands.in(0).shape : operands.out().shape;
  const int64_t run = deep[3] / block;  // One row of a block.
  const int64_t row = deep[2] * deep[3];
  return directed({.axes = {{deep[0] * deep[1], row, row},
                            {block, deep[2] * run, run},
                            {deep[2], run, deep[3]},
                            {run, 1, 1}}},
                  inverse);
}

void SpaceToBatch::check(const Operands& operands) const {
  require_counts(operands, 2);
  check_moved_types(operands, kShapeOperands);
}

void SpaceToBatch::infer(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  const Shape blocks = blocks_of(operands);
  Shape output = input;
  output[0] =
      inverse ? divided(input, 0, blocks.element_count()) : input[0] * blocks.element_count();
  for (int axis = 1; axis <= blocks.rank(); ++axis) {
    const int64_t block = blocks[axis - 1];
    output[axis] = inverse ? input[axis] * block : divided(input, axis, block);
  }
  operands.out().shape = output;
}

std::vector<Move> SpaceToBatch::moves(const Operands& operands) const {
  if (operands.out().element_count() == 0) return {};
  const Shape& spatial = inverse ? operands.out().shape : operands.in(0).shape;
  const Shape& batched = inverse ? operands.in(0).shape : operands.out().shape;
  const Shape blocks = blocks_of(operands);
  const Strides places = strides_of(blocks);
  const Strides from = strides_of(spatial);
  const Strides to = strides_of(batched);
  Move move{.axes = {{spatial[0], from[0], to[0]}}};
  for (int axis = 1; axis <= blocks.rank(); ++axis) {
    const int64_t block = blocks[axis - 1];
    move.axes.push_back({batched[axis], block * from[axis], to[axis]});
    move.axes.push_back({block, from[axis], places[axis - 1] * spatial[0] * to[0]});
  }
  move.axes.push_back({spatial[spatial.rank() - 1], 1, 1});
  return directed(std::move(move), inverse);
}

void SetDiagonal::check(const Operands& operands) const {
  require_counts(operands, 2);
  check_moved_types(operands, 0);
}

void SetDiagonal::infer(const Operands& operands) const {
  const Shape& diagonals = operands.in(1).shape;
  require(diagonals.rank() > 0, "the diagonal is a scalar");
  const int rows = diagonals.rank() - 1;
  Shape output = operands.in(0).shape;
  if (fills) {
    require_scalar(operands.in(0), "the fill value");
    output = diagonals;
    output.push_back(diagonals[rows]);
  }
  require(output.rank() == rows + 2 &&
              dimensions(output, 0, rows) == dimensions(diagonals, 0, rows) &&
              std::min(output[rows], output[rows + 1]) == diagonals[rows],
          "diagonals of shape {} do not fit matrices of shape {}", diagonals, output);
  operands.out().shape = output;
}

std::vector<Move> SetDiagonal::moves(const Operands& operands) const {
  const Shape& shape = operands.out().shape;
  if (shape.element_count() == 0) return {};
  const int64_t columns = shape[shape.rank() - 1];
  const int64_t length = std::min(shape[shape.rank() - 2], columns);
  const int64_t area = shape[shape.rank() - 2] * columns;
  const int64_t matrices = shape.element_count() / area;
  const int64_t pitch = columns + 1;
  const int64_t step = fills ? 0 : 1;
  const auto keep = [&](int64_t first, int64_t runs, int64_t count) {
    return Move{
        .from_offset = first * step,
        .to_offset = first,
        .axes = {{matrices, area * step, area}, {runs, pitch * step, pitch}, {count, step, 1}}};
  };
  // The diagonal, the runs between its elements, and what follows its last.
  const int64_t tail = (length - 1) * pitch + 1;
  return {{.input = 1, .axes = {{matrices, length, area}, {length, 1, pitch}}},
          keep(1, length - 1, columns),
          keep(tail, 1, area - tail)};
}

}  // namespace veery::ops
