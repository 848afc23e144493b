// The fixed-point LSTM, at seeded shapes and options. Each layer runs three times on one state, so
// that what it keeps is compared too.
#include "ops/integer_lstm.h"

#include <gtest/gtest.h>

#include "backends/cpu/compare.h"

namespace veery::testing {
namespace {

void add_integer_lstm(RandomGraph& g) {
  const TensorType type = g.activation_type(1);
  ops::IntegerLstm lstm{
      {g.chance(0.5), g.chance(0.5), {}, ops::RowQuantizer::of(type), {g.new_slot()}}};
  for (auto& gate : lstm.multipliers) {
    gate = {ops::FixedMultiplier(g.real(0.02F, 1.5F)), ops::FixedMultiplier(g.real(0.02F, 1.5F))};
  }
  lstm.coupled = g.chance(0.3);
  lstm.cell_state = {g.new_slot()};
  lstm.cell_fraction_bits = g.between(ops::kFewestTanhFractionBits, ops::kMostTanhFractionBits);
  lstm.cell_scale = std::ldexp(1.0F, -lstm.cell_fraction_bits);
  lstm.cell_limit = g.pick<int16_t>({0, 0, 3000});
  lstm.hidden_multiplier = ops::FixedMultiplier(0x1p-30F * g.real(100, 200));
  lstm.hidden_zero_point = g.between(-20, 20);

  const int64_t cells = g.channels();
  const int64_t depth = g.channels();
  std::vector<int32_t> bias(cells * lstm.gates());
  for (int32_t& each : bias) each = g.between(-9000, 9000);
  const Shape shape = g.chance(0.2) ? Shape{g.between(1, 30), depth}
                                    : Shape{g.between(1, 9), g.between(1, 4), depth};
  std::vector<ValueId> inputs{kNoValue, g.with_weights(kNoValue, {std::ssize(bias), depth}, 0)[1],
                              g.with_weights(kNoValue, {std::ssize(bias), cells}, 0)[1],
                              g.integers(bias)};
  for (int run = 0; run < 3; ++run) {
    inputs[0] = g.input(shape);
    g.output(g.add(lstm, inputs, type));
  }
}

TEST(CpuRecurrent, IntegerLstmIsExact) {
  for_random_graphs({Numerics::int8}, 40, add_integer_lstm);
}

}  // namespace
}  // namespace veery::testing
