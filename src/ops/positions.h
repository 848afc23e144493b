// Going through the positions of a shape, and reading indices that are known only at run time.
// Nothing here allocates.
#pragma once

#include "graph/fail.h"
#include "ops/broadcast.h"

namespace veery::ops {

using Position = Strides;  // An index along each axis.

// In row-major order. A scalar has one position.
template <class Visit>
void for_each_position(const Shape& shape, const Visit& visit) {
  Position position{};
  for (int64_t left = shape.element_count(); left > 0; --left) {
    visit(std::as_const(position));
    for (int axis = shape.rank() - 1; axis >= 0 && ++position[axis] == shape[axis]; --axis) {
      position[axis] = 0;
    }
  }
}

inline int64_t offset_of(const Position& position, const Strides& strides, int rank) {
  int64_t offset = 0;
  for (int axis = 0; axis < rank; ++axis) offset += position[axis] * strides[axis];
  return offset;
}

// The elements of an int16, int32 or int64 tensor.
class Indices {
 public:
  explicit Indices(const TensorView& tensor) : data_(tensor.data), dtype_(tensor.dtype()) {}

  int64_t operator[](int64_t at) const {
    if (dtype_ == DType::int32) return static_cast<const int32_t*>(data_)[at];
    if (dtype_ == DType::int64) return static_cast<const int64_t*>(data_)[at];
    return static_cast<const int16_t*>(data_)[at];
  }

  // Throws unless it is in [0, size).
  int64_t within(int64_t at, int64_t size) const {
    const int64_t index = (*this)[at];
    if (index < 0 || index >= size) {
      fail(ErrorKind::invalid_argument, "index {} is outside an axis of {} elements", index, size);
    }
    return index;
  }

  // Which slice of `shape` row `row` picks, where a row has indices for the first `depth` axes.
  int64_t slice(int64_t row, int depth, const Shape& shape) const {
    int64_t result = 0;
    for (int axis = 0; axis < depth; ++axis) {
      result = result * shape[axis] + within(row * depth + axis, shape[axis]);
    }
    return result;
  }

 private:
  const void* data_;
  DType dtype_;
};

inline int64_t element_size(const TensorView& tensor) {
  return static_cast<int64_t>(size_of(tensor.dtype()));
}

}  // namespace veery::ops
