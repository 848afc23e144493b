// The common integer LSTM, in LiteRT's own fixed point, so that the two never drift apart. With
// peepholes, normalization or a projection, a layer is an Lstm instead.
#pragma once

#include "ops/fixed_point.h"
#include "ops/recurrent.h"

namespace veery::ops {

// Takes Recurrence's first four operands, all int8 but for an int32 bias, with Lstm's order of
// gates. The multipliers stand for the operands' scales. `quantizer` is fixed, and `activation` is
// not used.
struct IntegerLstm : Recurrence {
  static constexpr std::string_view kName = "integer_lstm";
  static constexpr bool kHasEffects = true;

  // From a gate's exact sums to kLogisticFractionBits.
  struct GateMultipliers {
    FixedMultiplier input;
    FixedMultiplier output;
  };
  std::array<GateMultipliers, Lstm::kGateCount> multipliers{};
  bool coupled = false;
  State cell_state{};
  float cell_scale = 1;  // Of the state's real values; the arithmetic goes by the fraction bits.
  int cell_fraction_bits = 0;
  int16_t cell_limit = 0;               // Zero for none.
  FixedMultiplier hidden_multiplier{};  // From 30 fraction bits to the stored output.
  int32_t hidden_zero_point = 0;

  int gates() const { return coupled ? Lstm::kInputGate : Lstm::kGateCount; }

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;

  // The rest is for backends too, which then only supply the products.
  // The states during a run, as [batch, cells]. The outputs are less the quantizer's zero point.
  struct Kept {
    std::span<int16_t> outputs;
    std::span<int16_t> cells;
  };
  void load(Host& host, const Kept& kept) const;
  void store(Host& host, const Kept& kept) const;
  // One step of one member of the batch, from the products of its input and of its last output.
  void advance(std::span<const int32_t> bias, const int32_t* from_input, const int32_t* from_output,
               const Kept& kept, int64_t member) const;
};

}  // namespace veery::ops
