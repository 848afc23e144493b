// The primitives of rearrange.h that add or remove borders and gaps.
#include "ops/checks.h"
#include "ops/movement_parts.h"
#include "ops/rearrange.h"

namespace veery::ops {
namespace {

struct Border {
  int64_t before = 0;
  int64_t after = 0;
};

std::vector<Border> borders_of(const Operands& operands, size_t input, std::string_view what) {
  std::vector<Border> borders(operands.in(0).shape.rank());
  if (!operands.has(input)) return borders;
  const std::vector<int64_t> sizes = integers(operands.in(input), 2 * std::ssize(borders), what);
  for (size_t axis = 0; axis < borders.size(); ++axis) {
    borders[axis] = {sizes[2 * axis], sizes[2 * axis + 1]};
  }
  for (const int64_t size : sizes) {
    require(size >= -kMaxDimension && size <= kMaxDimension, "{} hold {}", what, size);
  }
  return borders;
}

// Where the input's elements land along one axis of a Dilate's output.
struct Lattice {
  int64_t size = 0;  // Of the output.
  int64_t step = 1;
  int64_t skipped = 0;  // Elements that fall before the start.
  int64_t count = 0;    // Those inside.
  int64_t first = 0;    // The place of the first of those.
};

std::vector<Lattice> lattices_of(const Operands& operands) {
  const Shape& input = operands.in(0).shape;
  const std::vector<int64_t> steps = integers(operands.in(1), input.rank(), "the dilations");
  const std::vector<Border> borders = borders_of(operands, 3, "the paddings");
  std::vector<Lattice> lattices;
  for (int axis = 0; axis < input.rank(); ++axis) {
    require(steps[axis] > 0, "dilation {} is not positive", steps[axis]);
    const int64_t step = checked_dimension(steps[axis]);
    const auto [before, after] = borders[axis];
    const int64_t size =
        checked_dimension(std::max<int64_t>((input[axis] - 1) * step + 1, 0) + before + after);
    const int64_t skipped = divide_up(std::max<int64_t>(-before, 0), step);
    const int64_t first = std::min(before + skipped * step, size);
    const int64_t count =
        std::min(std::max<int64_t>(input[axis] - skipped, 0), divide_up(size - first, step));
    lattices.push_back({size, step, skipped, count, first});
  }
  return lattices;
}

}  // namespace

void Crop::check(const Operands& operands) const {
  require_counts(operands, 2);
  check_moved_types(operands, kShapeOperands);
}

void Crop::infer(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  Shape output;
  for (const auto [before, after] : borders_of(operands, 1, "the crops")) {
    const int axis = output.rank();
    require(before >= 0 && after >= 0 && before + after <= input[axis],
            "cannot crop ({}, {}) from axis {} of shape {}", before, after, axis, input);
    output.push_back(input[axis] - before - after);
  }
  operands.out().shape = output;
}

std::vector<Move> Crop::moves(const Operands& operands) const {
  const Shape& output = operands.out().shape;
  const Strides from = strides_of(operands.in(0).shape);
  const std::vector<Border> borders = borders_of(operands, 1, "the crops");
  Move move = block_move(output, from, strides_of(output));
  for (int axis = 0; axis < output.rank(); ++axis) {
    move.from_offset += borders[axis].before * from[axis];
  }
  return {move};
}

void MirrorPad::check(const Operands& operands) const {
  require_counts(operands, 2);
  check_moved_types(operands, kShapeOperands);
}

void MirrorPad::infer(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  Shape output;
  for (const auto [before, after] : borders_of(operands, 1, "the paddings")) {
    const int axis = output.rank();
    const int64_t most = std::max<int64_t>(input[axis] - (repeats_edge ? 0 : 1), 0);
    require(std::min(before, after) >= 0 && std::max(before, after) <= most,
            "cannot mirror ({}, {}) elements of axis {} of shape {}", before, after, axis, input);
    output.push_back(before + input[axis] + after);
  }
  operands.out().shape = output;
}

std::vector<Move> MirrorPad::moves(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  const Strides from = strides_of(input);
  const Strides to = strides_of(operands.out().shape);
  const std::vector<Border> borders = borders_of(operands, 1, "the paddings");
  const int64_t edge = repeats_edge ? 0 : 1;
  // Each axis has up to three parts, and each choice of a part for every axis is a move.
  std::vector<Move> result(1);
  for (int axis = 0; axis < input.rank(); ++axis) {
    const std::vector<Move> outer = std::exchange(result, {});
    const auto add_part = [&](int64_t count, int64_t source, int64_t direction, int64_t place) {
      if (count == 0) return;
      for (Move move : outer) {
        move.from_offset += source * from[axis];
        move.to_offset += place * to[axis];
        move.axes.push_back({count, direction * from[axis], to[axis]});
        result.push_back(std::move(move));
      }
    };
    const auto [before, after] = borders[axis];
    add_part(input[axis], 0, 1, before);
    add_part(before, before - 1 + edge, -1, 0);
    add_part(after, input[axis] - 1 - edge, -1, before + input[axis]);
  }
  return result;
}

void Dilate::check(const Operands& operands) const {
  require_counts(operands, 3, 1);
  check_moved_types(operands, kShapeOperands);
}

void Dilate::infer(const Operands& operands) const {
  require_scalar(operands.in(2), "the fill value");
  Shape output;
  for (const Lattice& lattice : lattices_of(operands)) output.push_back(lattice.size);
  operands.out().shape = output;
}

std::vector<Move> Dilate::moves(const Operands& operands) const {
  const Shape& output = operands.out().shape;
  const Strides from = strides_of(operands.in(0).shape);
  const Strides to = strides_of(output);
  const std::vector<Lattice> lattices = lattices_of(operands);
  // `kept` narrows to the lattice axis by axis, and what each axis leaves out is filled.
  std::vector<Move> result;
  Move kept;
  for (int axis = 0; axis < output.rank(); ++axis) {
    const Lattice& lattice = lattices[axis];
    const int64_t pitch = lattice.count > 1 ? lattice.step * to[axis] : 0;
    const auto fill = [&](int64_t place, int64_t runs, int64_t count) {
      Move move{.input = 2, .to_offset = kept.to_offset + place * to[axis], .axes = kept.axes};
      for (MoveAxis& outer : move.axes) outer.from_stride = 0;
      move.axes.push_back({runs, 0, pitch});
      move.axes.push_back({count * to[axis], 0, 1});
      if (move.element_count() > 0) result.push_back(std::move(move));
    };
    if (lattice.count == 0) {
      fill(0, 1, lattice.size);
      return result;
    }
    const int64_t end = lattice.first + (lattice.count - 1) * lattice.step + 1;
    fill(0, 1, lattice.first);
    if (lattice.count > 1) fill(lattice.first + 1, lattice.count - 1, lattice.step - 1);
    fill(end, 1, lattice.size - end);
    kept.from_offset += lattice.skipped * from[axis];
    kept.to_offset += lattice.first * to[axis];
    kept.axes.push_back({lattice.count, from[axis], pitch});
  }
  result.push_back(std::move(kept));
  return result;
}

}  // namespace veery::ops
