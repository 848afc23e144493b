#include "ops/integer_lstm.h"

#include "graph/checkpoint.h"
#include "ops/checks.h"
#include "ops/recurrent_parts.h"

namespace veery::ops {
namespace {

bool is_int8(int32_t value) { return value >= INT8_MIN && value <= INT8_MAX; }

// The sums wrap at 32 bits.
template <class T>
std::vector<int32_t> product(const TensorView& matrix, const T* row, int32_t zero_point) {
  std::vector<int32_t> sums(matrix.shape[0]);
  const int8_t* weight = matrix.as<const int8_t>().data();
  for (int32_t& sum : sums) {
    int64_t total = 0;
    for (int64_t i = 0; i < matrix.shape[1]; ++i) total += (row[i] - zero_point) * *weight++;
    sum = static_cast<int32_t>(total);
  }
  return sums;
}

}  // namespace

void IntegerLstm::check(const Operands& operands) const {
  require_counts(operands, kSecondInput);
  require_types(operands, operands.in(kInput).dtype() == DType::int8 &&
                              operands.in(kBias).dtype() == DType::int32 && quantizer.fixed);
  check_recurrent_types({operands.inputs.first(kBias), operands.outputs},
                        1U << kInputWeights | 1U << kOutputWeights);
  require(
      is_int8(operands.in(kInput).type->zero_point()) && is_int8(quantizer.fixed->zero_point - 128),
      "its zero points must be within int8");
  require_supported(
      cell_fraction_bits >= kFewestTanhFractionBits && cell_fraction_bits <= kMostTanhFractionBits,
      "its cell cannot have {} fraction bits", cell_fraction_bits);
}

void IntegerLstm::infer(const Operands& operands) const {
  require_rank(operands.in(kInputWeights), 2, "the input weights");
  const int64_t cells = operands.in(kInputWeights).shape[0] / gates();
  infer_recurrence(operands, cells * gates(), cells, false);
}

void IntegerLstm::evaluate(const Operands& operands, Host& host) const {
  if (operands.out().element_count() == 0) return;
  const TensorView& input = operands.in(kInput);
  const Steps order = steps(input.shape);
  const int64_t depth = operands.in(kInputWeights).shape[1];
  const int64_t count = operands.in(kOutputWeights).shape[1];
  std::vector<int16_t> outputs(order.batch * count);
  std::vector<int16_t> cells(outputs.size());
  const Kept kept{outputs, cells};
  load(host, kept);
  for (int64_t step = 0; step < order.count; ++step) {
    for (int64_t member = 0; member < order.batch; ++member) {
      checkpoint();
      const int64_t row = order.row(step, member);
      const int16_t* last = &outputs[member * count];
      const std::vector from_input =
          product(operands.in(kInputWeights), &input.as<const int8_t>()[row * depth],
                  input.type->zero_point());
      const std::vector from_output = product(operands.in(kOutputWeights), last, 0);
      advance(operands.in(kBias).as<const int32_t>(), from_input.data(), from_output.data(), kept,
              member);
      for (int64_t i = 0; i < count; ++i) {
        operands.out().as<int8_t>()[row * count + i] =
            static_cast<int8_t>(last[i] + quantizer.fixed->zero_point - 128);
      }
    }
  }
  store(host, kept);
}

void IntegerLstm::load(Host& host, const Kept& kept) const {
  const auto read = [&](const State& state, std::span<int16_t> into, float scale,
                        IntegerRange range) {
    std::ranges::transform(state.values(host, std::ssize(into)), into.begin(), [&](float real) {
      return static_cast<int16_t>(quantize(real, scale, 0, range));
    });
  };
  const int32_t zero_point = quantizer.fixed->zero_point;
  read(output_state, kept.outputs, quantizer.fixed->scale, {-zero_point, 255 - zero_point});
  read(cell_state, kept.cells, cell_scale, {INT16_MIN, INT16_MAX});
}

void IntegerLstm::store(Host& host, const Kept& kept) const {
  const auto write = [&](const State& state, std::span<const int16_t> from, float scale) {
    std::ranges::transform(from, state.values(host, std::ssize(from)).begin(),
                           [&](int16_t stored) { return dequantize(stored, scale, 0); });
  };
  write(output_state, kept.outputs, quantizer.fixed->scale);
  write(cell_state, kept.cells, cell_scale);
}

void IntegerLstm::advance(std::span<const int32_t> bias, const int32_t* from_input,
                          const int32_t* from_output, const Kept& kept, int64_t member) const {
  const int16_t* logistic = logistic_table();
  const int16_t* gate_tanh = tanh_table(kLogisticFractionBits);
  const int16_t* cell_tanh = tanh_table(cell_fraction_bits);
  const int64_t count = std::ssize(bias) / gates();
  const int64_t lowest = cell_limit > 0 ? -cell_limit : INT16_MIN;
  const int64_t highest = cell_limit > 0 ? cell_limit : INT16_MAX;
  int16_t* cells = &kept.cells[member * count];
  int16_t* outputs = &kept.outputs[member * count];

  // Short loops over a block let the processor overlap the look-ups of many cells.
  constexpr int64_t kBlock = 64;
  std::array<std::array<int16_t, kBlock>, Lstm::kGateCount> opened;
  for (int64_t first = 0; first < count; first += kBlock) {
    const int64_t size = std::min(kBlock, count - first);
    for (int gate = 0; gate < gates(); ++gate) {
      const int16_t* function = gate == Lstm::kCellGate ? gate_tanh : logistic;
      const GateMultipliers scale = multipliers[gate];
      for (int64_t i = 0, at = gate * count + first; i < size; ++i, ++at) {
        const auto biased = static_cast<int32_t>(int64_t{from_input[at]} + bias[at]);
        opened[gate][i] = function[saturate_int16(saturate_int16(scale.input(biased)) +
                                                  scale.output(from_output[at]))];
      }
    }
    for (int64_t i = 0; i < size; ++i) {
      const int32_t forget = opened[Lstm::kForgetGate][i];
      const int32_t admit = coupled ? INT16_MAX - forget : opened[Lstm::kInputGate][i];
      const int64_t cell = std::clamp(
          rounding_shift(forget * cells[first + i], 15) +
              rounding_shift(admit * opened[Lstm::kCellGate][i], 30 - cell_fraction_bits),
          lowest, highest);
      const int64_t hidden = hidden_multiplier(opened[Lstm::kOutputGate][i] * cell_tanh[cell]);
      cells[first + i] = static_cast<int16_t>(cell);
      outputs[first + i] =
          static_cast<int16_t>(std::clamp<int64_t>(hidden + hidden_zero_point + 128, 0, 255) -
                               quantizer.fixed->zero_point);
    }
  }
}

}  // namespace veery::ops
