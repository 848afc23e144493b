#include "ops/windows.h"

#include "graph/checkpoint.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/native.h"
#include "ops/positions.h"

namespace veery::ops {
namespace {

bool has_bit(uint32_t mask, int axis) { return ((mask >> axis) & 1U) != 0; }

uint32_t mask_of(const std::vector<int64_t>& axes, int rank) {
  uint32_t mask = 0;
  for (const int64_t axis : axes) {
    require(axis >= 0 && axis < rank, "axis {} is outside {} dimensions", axis, rank);
    require(!has_bit(mask, static_cast<int>(axis)), "axis {} is repeated", axis);
    mask |= 1U << axis;
  }
  return mask;
}

void check_layout(const WindowLayout& layout, const Operands& operands) {
  require_indices(operands, 0b10);
  require(
      std::ranges::is_sorted(layout.window_axes) && std::ranges::is_sorted(layout.collapsed_axes),
      "its lists of axes are not in order");
  require_types(operands, operands.in(0).dtype() == operands.out().dtype());
}

// A layout once the shapes are known.
class Windows {
 public:
  Windows(const WindowLayout& layout, const Shape& operand, const TensorView& indices)
      : layout_(layout), indices_(indices) {
    const Shape& shape = indices.shape;
    require(layout.vector_axis >= 0 && layout.vector_axis <= shape.rank(),
            "indices of shape {} have no axis {}", shape, layout.vector_axis);
    const auto vector_axis = static_cast<int>(layout.vector_axis);
    const bool has_vectors = vector_axis < shape.rank();
    require((has_vectors ? shape[vector_axis] : 1) == std::ssize(layout.start_axes),
            "indices of shape {} do not hold vectors of {}", shape, layout.start_axes.size());
    mask_of(layout.start_axes, operand.rank());
    const uint32_t collapsed = mask_of(layout.collapsed_axes, operand.rank());
    require(std::ssize(layout.window_axes) + std::ssize(layout.collapsed_axes) == operand.rank(),
            "its window and collapsed axes do not add up to those of shape {}", operand);
    const int rank = shape.rank() - (has_vectors ? 1 : 0) + std::ssize(layout.window_axes);
    in_window_ = mask_of(layout.window_axes, rank);

    const Strides strides = strides_of(shape);
    if (has_vectors) entry_stride_ = strides[vector_axis];
    for (int axis = 0, of_operand = 0, of_indices = 0; axis < rank; ++axis) {
      if (in_window(axis)) {
        while (has_bit(collapsed, of_operand)) ++of_operand;
        sources_.push_back(of_operand++);
      } else {
        if (of_indices == vector_axis) ++of_indices;
        sources_.push_back(of_indices);
        index_strides_[axis] = strides[of_indices++];
      }
    }
  }

  // These are about the axes of the tensor that holds the windows.
  int rank() const { return sources_.rank(); }
  bool in_window(int axis) const { return has_bit(in_window_, axis); }
  // The axis that it follows: the operand's within a window, else that of the indices.
  int source(int axis) const { return static_cast<int>(sources_[axis]); }

  // Whether the last axis runs along the operand's last.
  bool ends_in_rows(const Shape& operand) const {
    return rank() > 0 && in_window(rank() - 1) && source(rank() - 1) == operand.rank() - 1;
  }

  // Where in the operand an element is. limit(axis, start) may move the start of its window.
  template <class Limit>
  Position place(const Position& element, const Limit& limit) const {
    Position result{};
    int64_t entry = offset_of(element, index_strides_, rank());
    for (const int64_t axis : layout_.start_axes) {
      result[axis] = limit(static_cast<int>(axis), indices_[entry]);
      entry += entry_stride_;
    }
    for (const int64_t axis : layout_.window_axes) result[sources_[axis]] += element[axis];
    return result;
  }

 private:
  const WindowLayout& layout_;
  Indices indices_;
  uint32_t in_window_ = 0;
  Shape sources_;
  Strides index_strides_{};
  int64_t entry_stride_ = 0;
};

// Takes a row's length off the end of `shape`, where the elements can go by rows.
int64_t take_rows(Shape& shape, bool by_rows) {
  return by_rows ? std::exchange(shape[shape.rank() - 1], 1) : 1;
}

}  // namespace

void GatherWindows::check(const Operands& operands) const {
  require_counts(operands, 2);
  check_layout(layout, operands);
  check_shape(window);
}

void GatherWindows::infer(const Operands& operands) const {
  const Shape& operand = operands.in(0).shape;
  const Windows windows(layout, operand, operands.in(1));
  require(std::ranges::equal(window, operand, std::less_equal{}),
          "slices of shape {} do not fit shape {}", window, operand);
  for (const int64_t axis : layout.collapsed_axes) {
    require(window[axis] == 1, "axis {} of slices of shape {} cannot collapse", axis, window);
  }
  Shape output;
  for (int axis = 0; axis < windows.rank(); ++axis) {
    output.push_back(
        (windows.in_window(axis) ? window : operands.in(1).shape)[windows.source(axis)]);
  }
  operands.out().shape = output;
}

void GatherWindows::evaluate(const Operands& operands) const {
  if (operands.out().element_count() == 0) return;
  const TensorView& operand = operands.in(0);
  const Windows windows(layout, operand.shape, operands.in(1));
  const Strides strides = strides_of(operand.shape);
  const int64_t size = element_size(operand);
  Shape rows = operands.out().shape;
  const int64_t bytes = take_rows(rows, windows.ends_in_rows(operand.shape)) * size;
  std::byte* to = operands.out().bytes();
  for_each_position(rows, [&](const Position& row) {
    const Position place = windows.place(row, [&](int axis, int64_t start) {
      return std::clamp<int64_t>(start, 0, operand.shape[axis] - window[axis]);
    });
    to = std::copy_n(operand.bytes() + offset_of(place, strides, window.rank()) * size, bytes, to);
  });
}

void ScatterWindows::check(const Operands& operands) const {
  require_counts(operands, 3);
  check_layout(layout, operands);
  require_types(operands, operands.in(2).dtype() == operands.out().dtype());
  combine_function(combiner, operands.out().dtype());
}

void ScatterWindows::infer(const Operands& operands) const {
  const Shape& operand = operands.in(0).shape;
  const Shape& indices = operands.in(1).shape;
  const Shape& updates = operands.in(2).shape;
  const Windows windows(layout, operand, operands.in(1));
  bool fits = updates.rank() == windows.rank();
  for (int axis = 0; fits && axis < updates.rank(); ++axis) {
    const int source = windows.source(axis);
    fits = windows.in_window(axis) ? updates[axis] <= operand[source]
                                   : updates[axis] == indices[source];
  }
  require(fits, "updates of shape {} do not fit indices of shape {} into shape {}", updates,
          indices, operand);
  operands.out().shape = operand;
}

void ScatterWindows::evaluate(const Operands& operands) const {
  const TensorView& output = operands.out();
  copy_elements(operands.in(0), output);
  if (operands.in(2).element_count() == 0) return;
  const int rank = output.shape.rank();
  const Windows windows(layout, output.shape, operands.in(1));
  const Combine combine = combine_function(combiner, output.dtype());
  const Strides strides = strides_of(output.shape);
  const int64_t size = element_size(output);
  Shape rows = operands.in(2).shape;
  const int64_t length = take_rows(rows, windows.ends_in_rows(output.shape));
  int64_t next = 0;
  for_each_position(rows, [&](const Position& row) {
    const int64_t first = std::exchange(next, next + length);
    // Starts this far out stay outside, and adding to them cannot overflow.
    const Position place = windows.place(row, [](int /*axis*/, int64_t start) {
      return std::clamp(start, -kMaxElements, kMaxElements);
    });
    int64_t begin = 0;
    int64_t end = length;
    for (int axis = 0; axis < rank; ++axis) {
      begin = std::max<int64_t>(-place[axis], 0);
      end = std::min(axis == rank - 1 ? length : 1, output.shape[axis] - place[axis]);
      if (begin >= end) return;
    }
    combine(output.bytes() + (offset_of(place, strides, rank) + begin) * size,
            operands.in(2).bytes() + (first + begin) * size, end - begin, 1);
  });
}

void ReduceWindow::check(const Operands& operands) const {
  require_counts(operands, 5);
  require_indices(operands, kShapeOperands);
  const DType dtype = operands.out().dtype();
  require_types(operands, operands.in(0).dtype() == dtype && operands.in(1).dtype() == dtype);
  combine_function(combiner, dtype);
}

void ReduceWindow::infer(const Operands& operands) const {
  require_scalar(operands.in(1), "the first value");
  Shape output = operands.in(0).shape;
  require(output.rank() > 0, "the input is a scalar");
  const auto positive = [&](size_t input, std::string_view what) {
    std::vector<int64_t> values = integers(operands.in(input), output.rank(), what);
    for (const int64_t value : values) {
      require(value > 0 && value <= kMaxDimension, "{} hold {}", what, value);
    }
    return values;
  };
  const std::vector<int64_t> sizes = positive(2, "the window's sizes");
  const std::vector<int64_t> strides = positive(3, "the window's strides");
  const std::vector<int64_t> dilations = positive(4, "the window's dilations");
  for (int axis = 0; axis < output.rank(); ++axis) {
    const int64_t room = output[axis] - ((sizes[axis] - 1) * dilations[axis] + 1);
    output[axis] = room < 0 ? 0 : room / strides[axis] + 1;
  }
  operands.out().shape = output;
}

void ReduceWindow::evaluate(const Operands& operands) const {
  const TensorView& input = operands.in(0);
  const TensorView& output = operands.out();
  if (output.element_count() == 0) return;
  const int rank = input.shape.rank();
  const int64_t size = element_size(input);
  const Combine combine = combine_function(combiner, input.dtype());
  Shape window;
  Strides steps = strides_of(input.shape);
  Strides taps = steps;
  for (int axis = 0; axis < rank; ++axis) {
    window.push_back(Indices(operands.in(2))[axis]);
    steps[axis] *= Indices(operands.in(3))[axis];
    taps[axis] *= Indices(operands.in(4))[axis];
  }
  fill_elements(output, operands.in(1));
  Shape rows = output.shape;
  const int64_t length = take_rows(rows, true);
  std::byte* to = output.bytes();
  for_each_position(rows, [&](const Position& row) {
    const std::byte* corner = input.bytes() + offset_of(row, steps, rank) * size;
    for_each_position(window, [&](const Position& tap) {
      checkpoint();
      combine(to, corner + offset_of(tap, taps, rank) * size, length, steps[rank - 1]);
    });
    to += length * size;
  });
}

}  // namespace veery::ops
