// Rules for the two quantized LSTM operations.
#include <cmath>

#include "frontends/nnapi/gates.h"
#include "ops/compositions.h"
#include "ops/fixed_point_cell.h"
#include "ops/product.h"

namespace veery::nnapi {
namespace {

constexpr float kSumStep = 1.0F / (1 << ops::kLogisticFractionBits);

// input, four input weights, four recurrent weights, four biases, last cell, last output.
void basic_lstm(Lowering& op) {
  constexpr std::array<size_t, 4> kPlaces{0, 2, 1, 3};
  for (size_t position = 2; position < 9; ++position) {
    require(op.type(op.input(position)) == op.type(op.input(1)),
            "all weights must have the same scale and zero point");
  }
  // Android joins the weights in the opposite order to the values, and its suite expects that.
  const ValueId stored = op.compute(
      ops::Concat{1}, {stacked(op, 5, kPlaces), stacked(op, 1, kPlaces)}, {DType::uint8});
  const ValueId last_output = op.converted(op.input(14), op.input(0));
  const ValueId both = op.compute(ops::Concat{1}, {op.input(0), last_output}, op.type(last_output));
  const Lowering::Inputs factors{both, op.relabelled(stored, op.input(1)), stacked(op, 9, kPlaces)};
  const ValueId sums =
      op.compute(ops::MatMul{.transpose_b = true}, factors, {DType::int16, {{kSumStep}, {0}}});
  ops::add_basic_lstm_cell(op, sums, op.input(13), op.output(0), op.output(1));
}

enum Input : uint8_t {
  kInputWeights = 1,
  kOutputWeights = 5,
  kPeepholes = 9,
  kBiases = 12,
  kProjection = 16,
  kProjectionBias,
  kLastOutput,
  kLastCell,
  kNormWeights,
  kCellClip = 24,
  kProjectionClip,
  kSumScales,
  kHiddenZeroPoint = 30,
  kHiddenScale,
};

// The stored values within `clip` of zero, if that is at least one step.
IntegerRange clipped(DType dtype, float clip, float scale) {
  const IntegerRange whole = range_of(dtype);
  const float steps = std::min(clip / scale, static_cast<float>(whole.highest));
  return steps >= 1 ? IntegerRange{-static_cast<int64_t>(steps), static_cast<int64_t>(steps)}
                    : whole;
}

ops::FixedPointCell cell_of(const Lowering& op) {
  using ops::FixedMultiplier;
  const auto scale = [&](size_t position) { return op.operand(position).scale; };
  ops::FixedPointCell cell{.coupled = op.optional_input(kInputWeights) == kNoValue};
  const float bits = -std::log2(scale(kLastCell));
  require(std::abs(bits - std::round(bits)) < 1e-3F, "the cell's scale must be a power of two");
  cell.cell_fraction_bits = static_cast<int>(std::lround(bits));
  cell.cell_range = clipped(DType::int16, op.real(kCellClip), scale(kLastCell));

  const bool normalizes = op.optional_input(kNormWeights + 1) != kNoValue;
  for (int gate = 0; gate < cell.gates(); ++gate) {
    const size_t place = kGatePlaces[gate];
    const float step = normalizes ? op.real(kSumScales + place) : kSumStep;
    auto& multipliers = cell.multipliers[gate];
    multipliers.input = FixedMultiplier(scale(kInputWeights + place) * scale(0) / step);
    multipliers.output = FixedMultiplier(scale(kOutputWeights + place) * scale(kLastOutput) / step);
    if (normalizes) multipliers.norm = FixedMultiplier(scale(kNormWeights + place) / kSumStep);
    if (gate == ops::Lstm::kCellGate) continue;
    const size_t peephole = kPeepholes + kPeepholePlaces[gate - 1];
    if (op.optional_input(peephole) == kNoValue) continue;
    multipliers.peephole =
        FixedMultiplier(std::ldexp(scale(peephole), -cell.cell_fraction_bits) / step);
  }
  const float hidden_scale = op.real(kHiddenScale);
  cell.hidden_multiplier = FixedMultiplier(0x1p-30F / hidden_scale);
  cell.hidden_zero_point = op.integer(kHiddenZeroPoint);
  if (op.optional_input(kProjection) == kNoValue) return cell;
  // Before a projection Android subtracts this zero point, as LiteRT does.
  cell.hidden_zero_point = -std::max(cell.hidden_zero_point, -INT32_MAX);
  cell.projection_multiplier =
      FixedMultiplier(scale(kProjection) * hidden_scale / scale(kLastOutput));
  cell.projection_range = clipped(DType::int8, op.real(kProjectionClip), scale(kLastOutput));
  return cell;
}

void full_lstm(Lowering& op) {
  const ops::FixedPointCell cell = cell_of(op);
  const auto gates = [&](size_t first) {
    return stacked(op, first, std::span(kGatePlaces).first(cell.gates()));
  };
  op.add(cell,
         {op.input(0), op.input(kLastOutput), op.input(kLastCell), gates(kInputWeights),
          gates(kOutputWeights), gates(kBiases),
          stacked(op, kPeepholes, std::span(kPeepholePlaces).first(cell.gates() - 1)),
          gates(kNormWeights), op.optional_input(kProjection), op.optional_input(kProjectionBias)},
         {op.output(0), op.output(1)});
  op.add(ops::Cast{}, {op.output(0)}, {op.output(2)});
}

}  // namespace

std::vector<Rule> integer_lstm_rules() {
  return {
      {73, "QUANTIZED_16BIT_LSTM", "Q9I4WQ>WQ", basic_lstm},
      {95, "QUANTIZED_LSTM", "SY8W3I4YISW5f6if>SWS", full_lstm},
  };
}

}  // namespace veery::nnapi
