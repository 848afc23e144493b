// One step of an LSTM in fixed point throughout, with peepholes, normalization and a projection.
// Its callers see the int16 cell, of which real arithmetic would miss the last few bits.
#pragma once

#include "ops/fixed_point.h"
#include "ops/recurrent.h"

namespace veery::ops {

// -> the int8 output and the int16 cell. Gates are stacked in Lstm's order. The multipliers stand
// for all scales; only the zero points of the input and the last output are read from their types.
struct FixedPointCell {
  static constexpr std::string_view kName = "fixed_point_cell";
  enum Operand : uint8_t {
    kInput,           // int8 [batch, K]
    kLastOutput,      // int8 [batch, outputs]
    kLastCell,        // int16 [batch, cells]
    kInputWeights,    // int8 [sums, K]
    kOutputWeights,   // int8 [sums, outputs]
    kBias,            // int32 [sums]. Added after normalizing, or else to the input's products.
    kPeepholes,       // int16, for the gates after the first. It and the rest are optional.
    kNormWeights,     // int16 [sums]
    kProjection,      // int8 [outputs, cells]
    kProjectionBias,  // int32 [outputs]
    kOperandCount,
  };
  struct GateMultipliers {
    FixedMultiplier input{};  // From an exact sum or product to the gate's int16 sum.
    FixedMultiplier output{};
    FixedMultiplier peephole{};
    FixedMultiplier norm{};  // From the weights' steps to kLogisticFractionBits.
  };
  std::array<GateMultipliers, Lstm::kGateCount> multipliers{};
  bool coupled = false;
  int cell_fraction_bits = kFewestTanhFractionBits;
  IntegerRange cell_range{INT16_MIN, INT16_MAX};
  FixedMultiplier hidden_multiplier{};  // From 30 fraction bits to int8.
  int32_t hidden_zero_point = 0;
  FixedMultiplier projection_multiplier{};
  IntegerRange projection_range{INT8_MIN, INT8_MAX};

  int gates() const { return coupled ? Lstm::kInputGate : Lstm::kGateCount; }

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
