#include "ops/fixed_point_cell.h"

#include <bit>
#include <cmath>

#include "graph/checkpoint.h"
#include "ops/checks.h"
#include "ops/recurrent_parts.h"

namespace veery::ops {
namespace {

using enum FixedPointCell::Operand;

constexpr std::array<DType, FixedPointCell::kOperandCount> kTypes{
    DType::int8,  DType::int8,  DType::int16, DType::int8, DType::int8,
    DType::int32, DType::int16, DType::int16, DType::int8, DType::int32};
constexpr int kNormBits = 10;  // Of a mean, and of a normalized sum.

template <class T>
std::span<T> row_of(const TensorView& matrix, int64_t row) {
  return matrix.as<T>().subspan(row * matrix.shape[1], matrix.shape[1]);
}

// Wraps at 32 bits.
int32_t row_product(const TensorView& weights, int64_t row, std::span<const int8_t> values,
                    int32_t zero_point, int32_t bias) {
  const std::span factors = row_of<const int8_t>(weights, row);
  int64_t sum = bias;
  for (size_t i = 0; i < values.size(); ++i) sum += factors[i] * (values[i] - zero_point);
  return static_cast<int32_t>(sum);
}

// To a mean of zero and a deviation of 2^kNormBits. Each truncation is Android's and LiteRT's.
void standardize(std::span<int32_t> sums) {
  constexpr int64_t kSquaredOne = int64_t{1} << (2 * kNormBits);
  const int64_t count = std::ssize(sums);
  int64_t total = 0;
  int64_t squares = 0;
  for (const int64_t sum : sums) {
    total += sum;
    squares += sum * sum;
  }
  const int64_t mean = total * (1 << kNormBits) / count;
  const int64_t variance =
      std::max<int64_t>((squares * (kSquaredOne / count) - mean * mean) / kSquaredOne, 1);
  const int shift = std::max((static_cast<int>(std::bit_width<uint64_t>(variance)) - 6) / 2, 0);
  const int64_t inverse = std::llround(std::ldexp(1 / std::sqrt(variance), 31 + shift));
  for (int32_t& sum : sums) {
    const int64_t centred = int64_t{sum} * (1 << kNormBits) - mean;
    sum = static_cast<int32_t>(rounding_shift((centred * inverse + (1 << 30)) >> 31, shift));
  }
}

// With 15 fraction bits.
std::vector<int32_t> open_gate(const FixedPointCell& op, const Operands& operands, int64_t member,
                               Lstm::Gate gate, std::span<const int16_t> cells) {
  const FixedPointCell::GateMultipliers& scale = op.multipliers[gate];
  const int64_t count = std::ssize(cells);
  const std::span bias = operands.in(kBias).as<const int32_t>().subspan(gate * count);
  const auto product = [&](size_t values, size_t weights, int64_t cell, int32_t added) {
    return row_product(operands.in(weights), gate * count + cell,
                       row_of<const int8_t>(operands.in(values), member),
                       operands.in(values).type->zero_point(), added);
  };
  std::vector<int32_t> sums(count);
  for (int64_t i = 0; i < count; ++i) {
    sums[i] = saturate_int16(
        scale.input(product(kInput, kInputWeights, i, operands.has(kNormWeights) ? 0 : bias[i])));
    sums[i] = saturate_int16(sums[i] + scale.output(product(kLastOutput, kOutputWeights, i, 0)));
    if (!operands.has(kPeepholes) || gate == Lstm::kCellGate) continue;
    const int16_t weight = operands.in(kPeepholes).as<const int16_t>()[(gate - 1) * count + i];
    sums[i] = saturate_int16(sums[i] + scale.peephole(weight * cells[i]));
  }
  if (operands.has(kNormWeights)) {
    standardize(sums);
    const std::span weights = operands.in(kNormWeights).as<const int16_t>().subspan(gate * count);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t weighted = rounding_shift(int64_t{sums[i]} * weights[i] + bias[i], kNormBits);
      sums[i] = saturate_int16(scale.norm(static_cast<int32_t>(weighted)));
    }
  }
  const int16_t* function =
      gate == Lstm::kCellGate ? tanh_table(kLogisticFractionBits) : logistic_table();
  for (int32_t& sum : sums) sum = function[sum];
  return sums;
}

void project(const FixedPointCell& op, const Operands& operands, std::span<const int8_t> hidden,
             std::span<int8_t> output) {
  for (int64_t i = 0; i < std::ssize(output); ++i) {
    const int32_t bias =
        operands.has(kProjectionBias) ? operands.in(kProjectionBias).as<const int32_t>()[i] : 0;
    const int64_t steps = op.projection_multiplier(
        row_product(operands.in(kProjection), i, hidden, op.hidden_zero_point, bias));
    output[i] =
        static_cast<int8_t>(std::clamp(steps + operands.in(kLastOutput).type->zero_point(),
                                       op.projection_range.lowest, op.projection_range.highest));
  }
}

}  // namespace

void FixedPointCell::check(const Operands& operands) const {
  require_counts(operands, kPeepholes, kOperandCount - kPeepholes, 2);
  for (size_t i = 0; i < kOperandCount; ++i) {
    require_types(operands, !operands.has(i) || operands.in(i).dtype() == kTypes[i]);
  }
  require_types(operands,
                operands.out(0).dtype() == DType::int8 && operands.out(1).dtype() == DType::int16);
  require(operands.has(kProjection) || !operands.has(kProjectionBias),
          "it has a projection bias but no projection");
  require(std::abs(int64_t{hidden_zero_point}) <= 128, "the hidden zero point {} is outside int8",
          hidden_zero_point);
  require_supported(
      cell_fraction_bits >= kFewestTanhFractionBits && cell_fraction_bits <= kMostTanhFractionBits,
      "the cell must have from {} to {} fraction bits", kFewestTanhFractionBits,
      kMostTanhFractionBits);
}

void FixedPointCell::infer(const Operands& operands) const {
  for (const size_t input : {kInput, kLastOutput, kLastCell}) {
    require_rank(operands.in(input), 2, "the input and each state");
  }
  const int64_t batch = operands.in(kInput).shape[0];
  const int64_t cells = operands.in(kLastCell).shape[1];
  const int64_t outputs = operands.has(kProjection) ? operands.in(kLastOutput).shape[1] : cells;
  const int64_t sums = cells * gates();
  require_input_shape(operands, kLastOutput, {batch, outputs}, "the last output");
  require_input_shape(operands, kLastCell, {batch, cells}, "the last cell");
  require_input_shape(operands, kInputWeights, {sums, operands.in(kInput).shape[1]},
                      "the input weights");
  require_input_shape(operands, kOutputWeights, {sums, outputs}, "the recurrent weights");
  require_input_shape(operands, kBias, {sums}, "the bias");
  require_input_shape(operands, kPeepholes, {sums - cells}, "the peephole weights");
  require_input_shape(operands, kNormWeights, {sums}, "the normalization weights");
  require_input_shape(operands, kProjection, {outputs, cells}, "the projection");
  require_input_shape(operands, kProjectionBias, {outputs}, "the projection bias");
  operands.out(0).shape = {batch, outputs};
  operands.out(1).shape = {batch, cells};
}

void FixedPointCell::evaluate(const Operands& operands) const {
  const int16_t* cell_tanh = tanh_table(cell_fraction_bits);
  int64_t weights = 0;
  for (const size_t input : {kInputWeights, kOutputWeights, kProjection})
    weights += operands.has(input) ? operands.in(input).element_count() : 0;
  for (int64_t member = 0; member < operands.out().shape[0]; ++member) {
    checkpoint(static_cast<double>(weights));
    const std::span last = row_of<const int16_t>(operands.in(kLastCell), member);
    const std::span cells = row_of<int16_t>(operands.out(1), member);
    const auto gate = [&](Lstm::Gate which, std::span<const int16_t> seen) {
      return open_gate(*this, operands, member, which, seen);
    };
    const std::vector<int32_t> candidate = gate(Lstm::kCellGate, last);
    const std::vector<int32_t> forget = gate(Lstm::kForgetGate, last);
    const std::vector<int32_t> admit = coupled ? forget : gate(Lstm::kInputGate, last);
    for (size_t i = 0; i < cells.size(); ++i) {
      const int32_t admitted = (coupled ? INT16_MAX - forget[i] : admit[i]) * candidate[i];
      cells[i] =
          static_cast<int16_t>(std::clamp(rounding_shift(forget[i] * last[i], 15) +
                                              rounding_shift(admitted, 30 - cell_fraction_bits),
                                          cell_range.lowest, cell_range.highest));
    }
    const std::vector<int32_t> shown = gate(Lstm::kOutputGate, cells);
    std::vector<int8_t> hidden(cells.size());
    for (size_t i = 0; i < cells.size(); ++i) {
      hidden[i] = static_cast<int8_t>(
          std::clamp<int64_t>(hidden_multiplier(shown[i] * cell_tanh[cells[i]]) + hidden_zero_point,
                              INT8_MIN, INT8_MAX));
    }
    const std::span output = row_of<int8_t>(operands.out(0), member);
    if (operands.has(kProjection)) {
      project(*this, operands, hidden, output);
    } else {
      std::ranges::copy(hidden, output.begin());
    }
  }
}

}  // namespace veery::ops
