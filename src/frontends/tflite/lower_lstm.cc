// Rules for the LSTM operators.
#include <cmath>

#include "frontends/tflite/recurrent_operands.h"
#include "frontends/tflite/states.h"
#include "ops/compositions.h"
#include "ops/elementwise.h"
#include "ops/integer_lstm.h"
#include "ops/movement.h"
#include "ops/product.h"

namespace veery::tflite {
namespace {

using ops::Lstm;

// A file lists the gates as input, forget, cell, output. These are the places of Lstm's.
constexpr std::array<size_t, Lstm::kGateCount> kPlaces{2, 1, 3, 0};
constexpr size_t kAbsent = 100;  // No operator has an input here.
constexpr float kSumStep = 1.0F / 4096;

// Where one direction's tensors are among the operator's inputs.
struct Layout {
  size_t weights = 1;
  size_t states = 18;
  size_t norm_weights = 20;
  size_t second_weights = kAbsent;

  size_t output_weights() const { return weights + 4; }
  size_t peepholes() const { return weights + 8; }  // Of the input, forget and output gates.
  size_t biases() const { return weights + 11; }
  size_t projection() const { return weights + 15; }
};

ops::Clamp clip_to(float limit) { return limit > 0 ? ops::Clamp{-limit, limit} : ops::Clamp{}; }
ops::Clamp int16_range(float step) { return {INT16_MIN * step, INT16_MAX * step}; }

float one_scale(const TensorType& type) {
  require_supported(type.per_tensor() && type.scale() > 0,
                    "each tensor of an integer LSTM needs one scale");
  return type.scale();
}

// The types of the sums of each gate, then that of the output before any projection.
std::vector<TensorType> intermediate_types(const Lowering& op) {
  const auto* list = op.table().intermediates();
  require_supported(count(list) == 5, "an integer LSTM must have 5 intermediate tensors, not {}",
                    count(list));
  std::vector<TensorType> types;
  for (const ValueId id : numbers(list)) {
    require(id >= 0 && id < op.graph().source_values, "tensor {} does not exist", id);
    types.push_back(op.type(id));
  }
  return types;
}

// Nothing unless the cell is held as LiteRT's fixed point needs it.
std::optional<int> cell_fraction_bits(const TensorType& cell) {
  const float exact = -std::log2(one_scale(cell));
  const float bits = std::round(exact);
  const bool fits = std::abs(exact - bits) < 1e-3F && bits >= ops::kFewestTanhFractionBits &&
                    bits <= ops::kMostTanhFractionBits && cell.zero_point() == 0;
  return fits ? std::optional(static_cast<int>(bits)) : std::nullopt;
}

// Checks the types that an integer layer keeps, and returns its intermediate ones.
std::vector<TensorType> integer_types(const Lowering& op, const Layout& at) {
  std::vector<TensorType> inner = intermediate_types(op);
  require_supported(op.type(op.input(at.states)).dtype == DType::int8 &&
                        op.type(op.input(at.states + 1)).dtype == DType::int16,
                    "an integer LSTM keeps an int8 output and an int16 cell");
  require_supported(inner[4].dtype == DType::int8, "an integer LSTM's hidden values are int8");
  return inner;
}

// The gates' biases can only be stacked once their scales, which the weights imply, are gone.
ValueId without_scale(Lowering& op, ValueId bias) {
  if (bias == kNoValue || op.type(bias).dtype != DType::int32) return bias;
  const ValueId plain = op.compute(ops::Cast{}, {bias}, {DType::int32});
  op.graph().values[plain].shape = op.value(bias).shape;
  return plain;
}

// The layer in LiteRT's own arithmetic, if it has the common form.
std::optional<ops::IntegerLstm> fixed_point_form(const Lowering& op, const Layout& at,
                                                 const Lstm& lstm) {
  for (const auto& [first, size] : {std::pair{at.peepholes(), 3U},
                                    {at.projection(), 2U},
                                    {at.norm_weights, 4U},
                                    {at.second_weights, 4U}}) {
    for (size_t i = first; i < first + size; ++i) {
      if (op.optional_input(i) != kNoValue) return std::nullopt;
    }
  }
  const TensorType hidden = integer_types(op, at)[4];
  const std::optional<int> bits = cell_fraction_bits(op.type(op.input(at.states + 1)));
  if (!bits) return std::nullopt;
  const auto scale = [&](size_t input) { return one_scale(op.type(op.input(input))); };
  ops::IntegerLstm fixed{lstm};
  fixed.coupled = lstm.coupled;
  for (int gate = 0; gate < lstm.gates(); ++gate) {
    fixed.multipliers[gate] = {
        ops::FixedMultiplier(scale(at.weights + kPlaces[gate]) * scale(0) / kSumStep),
        ops::FixedMultiplier(scale(at.output_weights() + kPlaces[gate]) * scale(at.states) /
                             kSumStep)};
  }
  fixed.quantizer = ops::RowQuantizer::of(op.type(op.input(at.states)));
  fixed.cell_state = lstm.cell_state;
  fixed.cell_scale = scale(at.states + 1);
  fixed.cell_fraction_bits = *bits;
  const float limit = lstm.cell_clamp.high / fixed.cell_scale;
  fixed.cell_limit = static_cast<int16_t>(
      std::isfinite(lstm.cell_clamp.high) ? std::min<float>(limit, INT16_MAX) : 0);
  fixed.hidden_multiplier = ops::FixedMultiplier(0x1p-30F / one_scale(hidden));
  fixed.hidden_zero_point = hidden.zero_point();
  return fixed;
}

// For the other forms: sets the limits of LiteRT's arithmetic, and gives the biases their scales.
void make_integer(Lowering& op, const Layout& at, Lstm& lstm, Lowering::Inputs& biases,
                  ValueId& projection_bias) {
  const std::vector<TensorType> inner = integer_types(op, at);
  const auto scale = [&](size_t input) { return one_scale(op.type(op.input(input))); };
  const TensorType state = op.type(op.input(at.states));
  lstm.activation = {.tanh = true};  // Whatever the options say.
  lstm.quantizer = ops::RowQuantizer::of(state);
  lstm.cell_step = scale(at.states + 1);
  lstm.cell_clamp = clip_to(std::trunc(lstm.cell_clamp.high / lstm.cell_step) * lstm.cell_step);
  lstm.normalized_clamp = int16_range(kSumStep);

  const bool normalizes = op.optional_input(at.norm_weights + 1) != kNoValue;
  for (int gate = 0; gate < lstm.gates(); ++gate) {
    const size_t place = kPlaces[gate];
    lstm.sum_clamps[gate] = int16_range(normalizes ? one_scale(inner[place]) : kSumStep);
    biases[gate] = as_reals(
        op, biases[gate],
        normalizes ? scale(at.norm_weights + place) / 1024 : scale(0) * scale(at.weights + place));
  }
  const float hidden_scale = one_scale(inner[4]);
  lstm.hidden_quantizer = ops::RowQuantizer::of(inner[4]);
  if (op.optional_input(at.projection()) == kNoValue) return;
  // Before a projection LiteRT subtracts this zero point, and it clips stored values.
  lstm.hidden_quantizer = {ops::DynamicQuantization{hidden_scale, 128 - inner[4].zero_point()}};
  projection_bias = as_reals(op, projection_bias, hidden_scale * scale(at.projection()));
  if (!std::isfinite(lstm.projection_clamp.high)) return;
  const ops::Clamp stored = clip_to(
      std::min(std::trunc(lstm.projection_clamp.high / one_scale(op.type(op.output()))), 127.0F));
  const auto zero = static_cast<float>(state.zero_point());
  lstm.projection_clamp = {(stored.low - zero) * scale(at.states),
                           (stored.high - zero) * scale(at.states)};
}

template <class Options>
Lstm lstm_of(const Options& options, bool time_major = false, bool backward = false) {
  Lstm lstm{{time_major, backward, activation_of(options.fused_activation_function()),
             quantizer_of(options)}};
  lstm.hidden_quantizer = lstm.quantizer;
  lstm.cell_clamp = clip_to(options.cell_clip());
  lstm.projection_clamp = clip_to(options.proj_clip());
  return lstm;
}

void add_lstm(Lowering& op, Lstm lstm, const Layout& at, DirectionInputs inputs, ValueId output) {
  lstm.coupled = op.optional_input(at.weights) == kNoValue;
  lstm.output_state = state_of(op, at.states);
  lstm.cell_state = state_of(op, at.states + 1);
  const auto of_gates = [&](size_t first) {
    Lowering::Inputs parts(lstm.gates());
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = op.optional_input(first + kPlaces[i]);
    return parts;
  };
  const auto stacked_reals = [&](Lowering::Inputs parts) {
    for (ValueId& part : parts) part = as_reals(op, part);
    return stacked(op, parts);
  };
  Lowering::Inputs peepholes{op.optional_input(at.peepholes() + 1),
                             op.optional_input(at.peepholes() + 2)};
  if (!lstm.coupled) peepholes.push_back(op.optional_input(at.peepholes()));
  Lowering::Inputs biases = of_gates(at.biases());
  ValueId projection_bias = op.optional_input(at.projection() + 1);
  if (op.type(inputs.input).dtype == DType::int8) {
    if (const auto fixed = fixed_point_form(op, at, lstm)) {
      for (ValueId& bias : biases) bias = without_scale(op, bias);
      op.add(*fixed,
             {inputs.input, stacked(op, of_gates(at.weights)),
              stacked(op, of_gates(at.output_weights())), stacked(op, biases)},
             {output});
      return;
    }
    make_integer(op, at, lstm, biases, projection_bias);
  }
  op.add(
      lstm,
      {inputs.input, stacked(op, of_gates(at.weights)), stacked(op, of_gates(at.output_weights())),
       stacked(op, biases), inputs.second, stacked(op, of_gates(at.second_weights)),
       stacked_reals(peepholes), stacked_reals(of_gates(at.norm_weights)),
       stacked(op, {op.optional_input(at.projection())}), projection_bias},
      {output});
}

// input, last output, weights, bias, last cell -> output, cell, the two inputs joined, the sums.
void basic_lstm(Lowering& op) {
  const Lowering::Inputs& results = op.outputs();
  require(results.size() == 4, "it has {} outputs instead of 4", results.size());
  op.add(ops::Concat{-1},
         {op.relabelled(op.input(0), results[2]), op.relabelled(op.input(1), results[2])},
         {results[2]});
  op.add(ops::MatMul{.transpose_b = true}, {results[2], op.input(2), op.input(3)}, {results[3]});
  add_basic_lstm_cell(op, results[3], op.input(4), results[1], results[0]);
  op.add(ops::WriteState{state_of(op, 1)}, {results[0]}, {});
  op.add(ops::WriteState{state_of(op, 4)}, {results[1]}, {});
}

void lstm(Lowering& op) {
  const auto& options = op.options<schema::LSTMOptions>();
  if (options.kernel_type() == schema::LSTMKernelType::BASIC) return basic_lstm(op);
  require(options.kernel_type() == schema::LSTMKernelType::FULL, "kernel type {} does not exist",
          static_cast<int>(options.kernel_type()));
  add_lstm(op, lstm_of(options), {}, {op.input(0)}, op.output());
}

void sequence_lstm(Lowering& op) {
  const auto& options = op.options<schema::UnidirectionalSequenceLSTMOptions>();
  add_lstm(op, lstm_of(options, options.time_major()), {}, {op.input(0)}, op.output());
}

void bidirectional_lstm(Lowering& op) {
  const auto& options = op.options<schema::BidirectionalSequenceLSTMOptions>();
  add_directions(op, op.optional_input(39), op.optional_input(41) != kNoValue,
                 options.merge_outputs(),
                 [&](bool backward, DirectionInputs inputs, ValueId output) {
                   add_lstm(op, lstm_of(options, options.time_major(), backward),
                            backward ? Layout{18, 37, kAbsent, 44} : Layout{1, 35, kAbsent, 40},
                            inputs, output);
                 });
}

}  // namespace

std::vector<Rule> lstm_rules() {
  using enum schema::BuiltinOperator;
  return {
      {BIDIRECTIONAL_SEQUENCE_LSTM, bidirectional_lstm},
      {LSTM, lstm},
      {UNIDIRECTIONAL_SEQUENCE_LSTM, sequence_lstm},
  };
}

}  // namespace veery::tflite
