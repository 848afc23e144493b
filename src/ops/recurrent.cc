#include <functional>
#include <numeric>

#include "graph/checkpoint.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/recurrent_parts.h"

namespace veery::ops {
namespace {

using enum Recurrence::Operand;

constexpr uint32_t kMatrices =
    1U << kInputWeights | 1U << kOutputWeights | 1U << kSecondWeights | 1U << Lstm::kProjection;

void check_recurrence(const Recurrence& layer, const Operands& operands, size_t operand_count) {
  require_counts(operands, kSecondInput, operand_count - kSecondInput);
  check_recurrent_types(operands, kMatrices);
  require(operands.has(kSecondInput) == operands.has(kSecondWeights),
          "an auxiliary input and its weights must come together");
  require_types(operands,
                layer.quantizer.fixed.has_value() == (operands.out().dtype() == DType::int8));
}

int64_t last_dimension(const Shape& shape) { return shape[shape.rank() - 1]; }

Shape with_last_dimension(Shape shape, int64_t size) {
  shape[shape.rank() - 1] = size;
  return shape;
}

void add_to(std::span<float> sums, std::span<const float> terms) {
  std::ranges::transform(terms, sums, sums.begin(), std::plus());
}

// Gives a member of the batch its next output, from the sums of its inputs and of its last output.
using Advance = std::function<std::vector<float>(int64_t member, std::span<float> from_input,
                                                 std::span<const float> from_output)>;

void run_steps(const Recurrence& layer, const Operands& operands, Host& host, bool adds_bias,
               const Advance& advance) {
  const Recurrence::Steps steps = layer.steps(operands.in(kInput).shape);
  const int64_t outputs = last_dimension(operands.out().shape);
  const std::span<float> kept = layer.output_state.values(host, steps.batch * outputs);
  const std::vector<float> input = reals_of(operands, kInput);
  const std::vector<float> second = reals_of(operands, kSecondInput);
  const auto product = [&](Recurrence::Operand rows, const std::vector<float>& reals, int64_t row) {
    const int64_t depth = last_dimension(operands.in(rows).shape);
    return RowProduct(operands, rows + 1, layer.quantizer.for_rows_of(*operands.in(rows).type))(
        std::span(reals).subspan(row * depth, depth));
  };
  const auto output_product = [&](std::span<const float> last) {
    if (operands.in(kOutputWeights).shape.rank() == 2) {
      return RowProduct(operands, kOutputWeights, layer.quantizer)(last);
    }
    std::vector<float> terms = reals_of(operands, kOutputWeights);
    for (size_t i = 0; i < terms.size(); ++i) terms[i] *= last[i % last.size()];
    return terms;
  };
  const Elements output(operands.out());
  for (int64_t step = 0; step < steps.count; ++step) {
    for (int64_t member = 0; member < steps.batch; ++member) {
      checkpoint();
      const int64_t row = steps.row(step, member);
      std::vector<float> sums = product(kInput, input, row);
      if (adds_bias) add_to(sums, operands.in(kBias).as<const float>());
      if (operands.has(kSecondInput)) add_to(sums, product(kSecondInput, second, row));
      const std::span last = kept.subspan(member * outputs, outputs);
      std::ranges::copy(advance(member, sums, output_product(last)), last.begin());
      for (int64_t i = 0; i < outputs; ++i) {
        if (const auto& fixed = layer.quantizer.fixed) {
          const int64_t stored = quantize(last[i], fixed->scale, fixed->zero_point, {0, 255});
          last[i] = dequantize(stored, fixed->scale, fixed->zero_point);
          output.set_integer(row * outputs + i, stored - 128);
        } else {
          output.set_real(row * outputs + i, last[i]);
        }
      }
    }
  }
}

class LstmCells {
 public:
  LstmCells(const Lstm& lstm, const Operands& operands, Host& host)
      : lstm_(lstm),
        operands_(operands),
        count_(operands.in(kBias).element_count() / lstm.gates()),
        kept_(lstm.cell_state.values(host, lstm.steps(operands.in(kInput).shape).batch * count_)),
        peepholes_(reals_of(operands, Lstm::kPeepholes)),
        norm_weights_(reals_of(operands, Lstm::kNormWeights)) {}

  std::vector<float> operator()(int64_t member, std::span<float> from_input,
                                std::span<const float> from_output) const {
    const std::span cells = kept_.subspan(member * count_, count_);
    const auto gate = [&](Lstm::Gate which) {
      return open(which, from_input.subspan(which * count_, count_),
                  from_output.subspan(which * count_, count_), cells);
    };
    const std::span candidate = gate(Lstm::kCellGate);
    const std::span forget = gate(Lstm::kForgetGate);
    const std::span admit = lstm_.coupled ? forget : gate(Lstm::kInputGate);
    for (int64_t i = 0; i < count_; ++i) {
      const float cell =
          forget[i] * cells[i] + (lstm_.coupled ? 1 - forget[i] : admit[i]) * candidate[i];
      cells[i] = round_to_step(static_cast<float>(lstm_.cell_clamp(cell)), lstm_.cell_step);
    }
    const std::span hidden = gate(Lstm::kOutputGate);
    for (int64_t i = 0; i < count_; ++i) hidden[i] *= activate(lstm_.activation, cells[i]);
    return project(hidden);
  }

 private:
  // Turns `sums` into the gate's values.
  std::span<float> open(Lstm::Gate gate, std::span<float> sums, std::span<const float> from_output,
                        std::span<const float> cells) const {
    const Clamp saturate = lstm_.sum_clamps[gate];
    for (int64_t i = 0; i < count_; ++i) {
      double sum = saturate(saturate(sums[i]) + from_output[i]);
      if (!peepholes_.empty() && gate != Lstm::kCellGate) {
        sum = saturate(sum + peepholes_[(gate - 1) * count_ + i] * cells[i]);
      }
      sums[i] = static_cast<float>(sum);
    }
    if (!norm_weights_.empty()) normalize(sums, gate * count_);
    for (float& sum : sums) {
      sum = gate == Lstm::kCellGate ? activate(lstm_.activation, sum) : 1 / (1 + std::exp(-sum));
    }
    return sums;
  }

  void normalize(std::span<float> sums, int64_t first) const {
    const auto count = static_cast<double>(count_);
    const double mean = std::accumulate(sums.begin(), sums.end(), 0.0) / count;
    double squares = 0;
    for (const float sum : sums) squares += (sum - mean) * (sum - mean);
    const double deviation = std::sqrt(squares / count + Lstm::kNormEpsilon);
    const std::span bias = operands_.in(kBias).as<const float>();
    for (int64_t i = 0; i < count_; ++i) {
      sums[i] = static_cast<float>(lstm_.normalized_clamp(
          (sums[i] - mean) / deviation * norm_weights_[first + i] + bias[first + i]));
    }
  }

  std::vector<float> project(std::span<const float> hidden) const {
    if (operands_.has(Lstm::kProjection)) {
      std::vector<float> output =
          RowProduct(operands_, Lstm::kProjection, lstm_.hidden_quantizer)(hidden);
      add_to(output, reals_of(operands_, Lstm::kProjectionBias));
      for (float& value : output) value = static_cast<float>(lstm_.projection_clamp(value));
      return output;
    }
    std::vector<float> output(hidden.begin(), hidden.end());
    const auto& from = lstm_.hidden_quantizer.fixed;
    const auto& to = lstm_.quantizer.fixed;
    if (!from || !to) return output;
    // The stored hidden values are the stored output, even where their scales differ.
    for (float& value : output) {
      value = dequantize(quantize(value, from->scale, from->zero_point, {0, 255}), to->scale,
                         to->zero_point);
    }
    return output;
  }

  const Lstm& lstm_;
  const Operands& operands_;
  int64_t count_;
  std::span<float> kept_;
  std::vector<float> peepholes_;
  std::vector<float> norm_weights_;
};

}  // namespace

void infer_recurrence(const Operands& operands, int64_t sums, int64_t outputs, bool diagonal) {
  const Shape& input = operands.in(kInput).shape;
  require(input.rank() == 2 || input.rank() == 3,
          "the input must have 2 or 3 dimensions, not shape {}", input);
  require_input_shape(operands, kInputWeights, {sums, last_dimension(input)}, "the input weights");
  require_input_shape(operands, kOutputWeights, diagonal ? Shape{sums} : Shape{sums, outputs},
                      "the recurrent weights");
  require_input_shape(operands, kBias, {sums}, "the bias");
  if (operands.has(kSecondInput)) {
    const Shape& second = operands.in(kSecondInput).shape;
    require(second.rank() == input.rank() &&
                with_last_dimension(second, 1) == with_last_dimension(input, 1),
            "the auxiliary input has shape {} beside an input of {}", second, input);
    require_input_shape(operands, kSecondWeights, {sums, last_dimension(second)},
                        "the auxiliary weights");
  }
  check_shape(with_last_dimension(input, sums));
  operands.out().shape = with_last_dimension(input, outputs);
}

Recurrence::Steps Recurrence::steps(const Shape& input) const {
  if (input.rank() == 2) return {1, input[0], 0, 0, 1};
  const int64_t count = input[time_major ? 0 : 1];
  const int64_t batch = input[time_major ? 1 : 0];
  const int64_t stride = time_major ? batch : 1;
  return {count, batch, backward ? (count - 1) * stride : 0, backward ? -stride : stride,
          time_major ? 1 : count};
}

void Rnn::check(const Operands& operands) const {
  check_recurrence(*this, operands, kOperandCount);
  require_types(operands, operands.out().dtype() == DType::float32);
}

void Rnn::infer(const Operands& operands) const {
  require_rank(operands.in(kInputWeights), 2, "the input weights");
  const int64_t units = operands.in(kInputWeights).shape[0];
  infer_recurrence(operands, units, units, false);
}

void Rnn::evaluate(const Operands& operands, Host& host) const {
  if (operands.out().element_count() == 0) return;
  run_steps(*this, operands, host, true,
            [&](int64_t /*member*/, std::span<float> sums, std::span<const float> from_output) {
              add_to(sums, from_output);
              for (float& sum : sums) sum = activate(activation, sum);
              return std::vector(sums.begin(), sums.end());
            });
}

void Lstm::check(const Operands& operands) const {
  check_recurrence(*this, operands, kProjectionBias + 1);
  require(operands.has(kProjection) || !operands.has(kProjectionBias),
          "it has a projection bias but no projection");
  require_types(operands, quantizer.fixed.has_value() == hidden_quantizer.fixed.has_value());
}

void Lstm::infer(const Operands& operands) const {
  require_rank(operands.in(kInputWeights), 2, "the input weights");
  const int64_t cells = operands.in(kInputWeights).shape[0] / gates();
  int64_t outputs = cells;
  if (operands.has(kProjection)) {
    require_rank(operands.in(kProjection), 2, "the projection");
    outputs = operands.in(kProjection).shape[0];
  }
  infer_recurrence(operands, cells * gates(), outputs,
                   outputs == cells && operands.in(kOutputWeights).shape.rank() == 1);
  require_input_shape(operands, kPeepholes, {cells * (gates() - 1)}, "the peephole weights");
  require_input_shape(operands, kNormWeights, {cells * gates()}, "the normalization weights");
  require_input_shape(operands, kProjection, {outputs, cells}, "the projection");
  require_input_shape(operands, kProjectionBias, {outputs}, "the projection bias");
}

void Lstm::evaluate(const Operands& operands, Host& host) const {
  if (operands.out().element_count() == 0) return;
  run_steps(*this, operands, host, !operands.has(kNormWeights), LstmCells(*this, operands, host));
}

}  // namespace veery::ops
