// The tensors of an LSTM's gates, which NNAPI lists apart and the primitives take stacked.
#pragma once

#include "frontends/nnapi/lowering.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/recurrent.h"

namespace veery::nnapi {

// NNAPI's order is input, forget, cell, output. These are the places of ops::Lstm's gates.
constexpr std::array<size_t, ops::Lstm::kGateCount> kGatePlaces{2, 1, 3, 0};
// Likewise for the peepholes, which the cell gate lacks.
constexpr std::array<size_t, ops::Lstm::kGateCount - 1> kPeepholePlaces{1, 2, 0};

// The inputs at `first` plus each place, joined along their first axis without their scales. All
// of them may be omitted.
inline ValueId stacked(Lowering& op, size_t first, std::span<const size_t> places) {
  Lowering::Inputs parts;
  for (const size_t place : places) parts.push_back(op.optional_input(first + place));
  const auto omitted = std::ranges::count(parts, kNoValue);
  if (omitted == std::ssize(parts)) return kNoValue;
  require(omitted == 0, "some gates lack a tensor that others have");
  const TensorType stored{op.type(parts[0]).dtype};
  for (ValueId& part : parts) {
    if (op.type(part) != stored) part = op.compute(ops::Cast{}, {part}, stored);
  }
  return op.compute(ops::Concat{}, std::move(parts), stored);
}

}  // namespace veery::nnapi
