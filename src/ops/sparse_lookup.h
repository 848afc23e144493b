// Weighted sums of a table's rows, as recommenders take them.
#pragma once

#include "graph/op.h"

namespace veery::ops {

// ids [N], places [N, R], shape [R], weights [N], table [rows, ...]
// -> float32 [shape less its last..., ...]. The ids are a sparse tensor of that shape, with each
// at its place; the table's rows for the ids along its last axis are weighted and summed.
struct SparseLookup {
  static constexpr std::string_view kName = "sparse_lookup";
  static constexpr uint32_t kShapeOperands = 1U << 2;
  // What a sum is divided by: one, the sum of its weights, or the root of that of their squares.
  enum class Divisor : uint8_t { none, weights, norm };
  Divisor divisor = Divisor::none;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
