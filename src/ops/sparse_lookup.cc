#include "ops/sparse_lookup.h"

#include <cmath>
#include <optional>

#include "ops/checks.h"
#include "ops/positions.h"

namespace veery::ops {

void SparseLookup::check(const Operands& operands) const {
  require_counts(operands, 5);
  require_indices(operands, 0b111);
  require_types(operands, operands.in(3).dtype() == DType::float32 &&
                              operands.in(4).dtype() == DType::float32 &&
                              operands.out().dtype() == DType::float32);
}

void SparseLookup::infer(const Operands& operands) const {
  const Shape& ids = operands.in(0).shape;
  const Shape& table = operands.in(4).shape;
  const Shape sparse(integers(operands.in(2)));
  require(sparse.rank() > 0, "the sparse tensor is a scalar");
  require(table.rank() >= 2, "a table cannot have shape {}", table);
  require(ids.rank() == 1 && operands.in(1).shape == Shape{ids[0], sparse.rank()} &&
              operands.in(3).shape == ids,
          "ids of shape {}, indices of shape {} and weights of shape {} do not fit shape {}", ids,
          operands.in(1).shape, operands.in(3).shape, sparse);
  operands.out().shape =
      joined(dimensions(sparse, 0, sparse.rank() - 1), dimensions(table, 1, table.rank()));
}

void SparseLookup::evaluate(const Operands& operands) const {
  const TensorView& table = operands.in(4);
  const Shape& shape = operands.out().shape;
  const std::span output = operands.out().as<float>();
  if (output.empty()) return;
  const int64_t rank = operands.in(2).element_count();
  const int64_t width = table.shape.product(1, table.shape.rank());
  const Indices ids(operands.in(0));
  const Indices places(operands.in(1));
  const std::span weights = operands.in(3).as<const float>();
  std::ranges::fill(output, 0.0F);
  std::vector<std::optional<float>> totals(output.size() / width);
  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    int64_t bag = 0;
    for (int axis = 0; axis < rank - 1; ++axis) {
      bag = bag * shape[axis] + places.within(i * rank + axis, shape[axis]);
    }
    const float weight = weights[i];
    const float* row = &table.as<const float>()[ids.within(i, table.shape[0]) * width];
    for (int64_t at = 0; at < width; ++at) output[bag * width + at] += row[at] * weight;
    totals[bag] = totals[bag].value_or(0) + (divisor == Divisor::norm ? weight * weight : weight);
  }
  for (int64_t bag = 0; divisor != Divisor::none && bag < std::ssize(totals); ++bag) {
    const float total = totals[bag].value_or(1);
    const float by = divisor == Divisor::norm ? std::sqrt(total) : total;
    for (float& value : output.subspan(bag * width, width)) value /= by;
  }
}

}  // namespace veery::ops
