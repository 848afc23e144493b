// Broadcasting: shapes align at their last dimensions, and a dimension of one repeats.
#pragma once

#include <array>
#include <cstdint>

#include "veery/tensor.h"

namespace veery::ops {

using Strides = std::array<int64_t, Shape::kMaxRank>;  // In elements.

Strides strides_of(const Shape& shape);
// Those of `operand` along each axis of `whole`, to which it broadcasts: zero where it repeats.
Strides broadcast_strides(const Shape& operand, const Shape& whole);
// Throws if the two do not broadcast.
Shape broadcast(const Shape& a, const Shape& b);
// The dimensions in [first, last).
Shape dimensions(const Shape& shape, int first, int last);
// The dimensions of `outer`, then those of `inner`.
Shape joined(Shape outer, const Shape& inner);

// Goes through `whole` in row-major order, and gives each element's index in `operand`.
class BroadcastCursor {
 public:
  BroadcastCursor(const Shape& operand, const Shape& whole)
      : whole_(whole), strides_(broadcast_strides(operand, whole)) {}

  int64_t next() {
    const int64_t current = index_;
    for (int axis = whole_.rank() - 1; axis >= 0; --axis) {
      index_ += strides_[axis];
      if (++position_[axis] < whole_[axis]) break;
      index_ -= strides_[axis] * position_[axis];
      position_[axis] = 0;
    }
    return current;
  }

 private:
  Shape whole_;
  Strides strides_;
  Strides position_{};
  int64_t index_ = 0;
};

}  // namespace veery::ops
