#include "ops/broadcast.h"

#include "graph/fail.h"

namespace veery::ops {

Strides strides_of(const Shape& shape) {
  Strides strides{};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    strides[axis] = shape.product(axis + 1, shape.rank());
  }
  return strides;
}

Strides broadcast_strides(const Shape& operand, const Shape& whole) {
  const Strides own = strides_of(operand);
  Strides strides{};
  for (int axis = 0; axis < operand.rank(); ++axis) {
    strides[whole.rank() - operand.rank() + axis] = operand[axis] == 1 ? 0 : own[axis];
  }
  return strides;
}

Shape broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& dim = result[result.rank() - shorter.rank() + axis];
    if (dim == 1) dim = shorter[axis];
    require(shorter[axis] == dim || shorter[axis] == 1, "shapes {} and {} do not broadcast", a, b);
  }
  return result;
}

Shape dimensions(const Shape& shape, int first, int last) {
  return Shape(std::span(shape.begin() + first, shape.begin() + last));
}

Shape joined(Shape outer, const Shape& inner) {
  for (const int64_t dim : inner) outer.push_back(dim);
  return outer;
}

}  // namespace veery::ops
