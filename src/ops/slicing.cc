// The movement primitives that take parts of their input.
#include <bit>

#include "ops/checks.h"
#include "ops/movement.h"
#include "ops/movement_parts.h"

namespace veery::ops {
namespace {

// What is taken along one axis of the input.
struct Range {
  int64_t first = 0;
  int64_t count = 0;
  int64_t step = 1;
};

struct Selection {
  std::vector<Range> ranges;  // One for each axis of the input.
  Shape shape;                // Of the output.

  void keep(Range range) {
    ranges.push_back(range);
    shape.push_back(range.count);
  }
};

Move move_of(const Shape& input, const Selection& selection) {
  Shape counts;
  Strides from = strides_of(input);
  int64_t offset = 0;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const Range& range = selection.ranges[axis];
    counts.push_back(range.count);
    offset += range.first * from[axis];
    if (range.count > 1) from[axis] *= range.step;
  }
  Move move = block_move(counts, from, strides_of(counts));
  move.from_offset = counts.element_count() == 0 ? 0 : offset;
  return move;
}

Selection select_block(const Operands& operands) {
  const Shape& input = operands.in(0).shape;
  const std::vector<int64_t> begins = integers(operands.in(1), input.rank(), "begin");
  const std::vector<int64_t> sizes = integers(operands.in(2), input.rank(), "size");
  Selection selection;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t begin = begins[axis];
    const int64_t size = sizes[axis];
    require(begin >= 0 && begin <= input[axis] && size >= -1 && size <= input[axis] - begin,
            "{} elements from {} are outside axis {} of shape {}", size, begin, axis, input);
    selection.keep({begin, size == -1 ? input[axis] - begin : size});
  }
  return selection;
}

// Values beyond this act as this does, and sums of them cannot overflow.
int64_t bounded(int64_t value) { return std::clamp(value, -kMaxElements, kMaxElements); }

Range strided_range(const StridedSlice& op, uint32_t bit, int64_t begin, int64_t end, int64_t step,
                    int64_t size) {
  require(step != 0, "a stride is zero");
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = lowest + size;
  const auto place = [&](int64_t index) {
    return std::clamp(index < 0 ? index + size : index, lowest, highest);
  };
  const int64_t first = (op.begin_mask & bit) != 0 ? (step > 0 ? lowest : highest) : place(begin);
  int64_t last = op.end_is_offset ? std::clamp(first + end, lowest, highest) : place(end);
  if ((op.end_mask & bit) != 0) last = step > 0 ? highest : lowest;
  const int64_t distance = step > 0 ? last - first : first - last;
  return {first, divide_up(std::max<int64_t>(distance, 0), std::abs(step)), step};
}

Selection select_strided(const StridedSlice& op, const Operands& operands) {
  const Shape& input = operands.in(0).shape;
  const int64_t count = operands.in(1).element_count();
  require(count < 32, "begin has {} entries", count);
  const std::vector<int64_t> begins = integers(operands.in(1));
  const std::vector<int64_t> ends = integers(operands.in(2), count, "end");
  const std::vector<int64_t> steps = integers(operands.in(3), count, "strides");
  const uint32_t entries = (1U << count) - 1;
  require(std::popcount(op.ellipsis_mask & entries) <= 1, "there are several ellipses");
  const int indexed = std::popcount(entries & ~op.ellipsis_mask & ~op.new_axis_mask);
  require(indexed <= input.rank(), "{} indices are too many for shape {}", indexed, input);

  Selection selection;
  const auto axis = [&] { return static_cast<int>(selection.ranges.size()); };
  const auto keep_whole_axes = [&](int axes) {
    for (int i = 0; i < axes; ++i) selection.keep({0, input[axis()]});
  };
  for (int i = 0; i < count; ++i) {
    const uint32_t bit = 1U << i;
    if ((op.ellipsis_mask & bit) != 0) {
      keep_whole_axes(input.rank() - indexed);
    } else if ((op.new_axis_mask & bit) != 0) {
      selection.shape.push_back(1);
    } else if ((op.shrink_axis_mask & bit) != 0) {
      const int64_t size = input[axis()];
      const int64_t index = (op.begin_mask & bit) != 0 ? 0 : begins[i];
      require(index >= -size && index < size, "index {} is outside axis {} of shape {}", index,
              axis(), input);
      selection.ranges.push_back({index < 0 ? index + size : index, 1});
    } else {
      selection.keep(strided_range(op, bit, bounded(begins[i]), bounded(ends[i]), bounded(steps[i]),
                                   input[axis()]));
    }
  }
  keep_whole_axes(input.rank() - axis());
  return selection;
}

int split_axis(const Operands& operands) {
  return resolve_axis(integers(operands.in(1), 1, "the axis")[0], operands.in(0).shape.rank());
}

}  // namespace

void Slice::check(const Operands& operands) const {
  require_counts(operands, 3);
  check_moved_types(operands, kShapeOperands);
}

void Slice::infer(const Operands& operands) const {
  operands.out().shape = select_block(operands).shape;
}

std::vector<Move> Slice::moves(const Operands& operands) const {
  return {move_of(operands.in(0).shape, select_block(operands))};
}

void StridedSlice::check(const Operands& operands) const {
  require_counts(operands, 4);
  check_moved_types(operands, kShapeOperands);
}

void StridedSlice::infer(const Operands& operands) const {
  operands.out().shape = select_strided(*this, operands).shape;
}

std::vector<Move> StridedSlice::moves(const Operands& operands) const {
  return {move_of(operands.in(0).shape, select_strided(*this, operands))};
}

void Split::check(const Operands& operands) const {
  require_counts(operands, 2, 1, std::max<size_t>(operands.outputs.size(), 1));
  check_moved_types(operands, kShapeOperands);
}

void Split::infer(const Operands& operands) const {
  const Shape& input = operands.in(0).shape;
  const int axis = split_axis(operands);
  const int64_t parts = std::ssize(operands.outputs);
  std::vector<int64_t> sizes = operands.has(2) ? integers(operands.in(2), parts, "the sizes")
                                               : std::vector<int64_t>(parts, input[axis] / parts);
  const auto free = std::ranges::find(sizes, -1);
  if (free != sizes.end()) *free = 0;
  int64_t left = input[axis];
  for (const int64_t size : sizes) left -= checked_dimension(size);
  require(free != sizes.end() ? left >= 0 : left == 0,
          "the {} parts do not add up to axis {} of shape {}", parts, axis, input);
  if (free != sizes.end()) *free = left;
  for (int64_t part = 0; part < parts; ++part) {
    operands.out(part).shape = input;
    operands.out(part).shape[axis] = sizes[part];
  }
}

std::vector<Move> Split::moves(const Operands& operands) const {
  const int axis = split_axis(operands);
  const Strides from = strides_of(operands.in(0).shape);
  std::vector<Move> result;
  int64_t position = 0;
  for (const TensorView& output : operands.outputs) {
    Move move = block_move(output.shape, from, strides_of(output.shape));
    move.output = static_cast<int>(result.size());
    move.from_offset = position * from[axis];
    position += output.shape[axis];
    result.push_back(std::move(move));
  }
  return result;
}

}  // namespace veery::ops
