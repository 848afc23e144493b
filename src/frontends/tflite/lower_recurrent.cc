// Rules for the simple recurrent layers and SVDF.
#include "frontends/tflite/recurrent_operands.h"
#include "frontends/tflite/states.h"

namespace veery::tflite {
namespace {

// The input weights, recurrent weights, bias and state are consecutive inputs from `first` on.
template <class Options>
void add_rnn(Lowering& op, const Options& options, ops::Recurrence layer, size_t first,
             DirectionInputs inputs, ValueId second_weights, ValueId output) {
  layer.activation = activation_of(options.fused_activation_function());
  layer.quantizer = quantizer_of(options);
  layer.output_state = state_of(op, first + 3);
  op.add(ops::Rnn{layer},
         {inputs.input, stacked(op, {op.input(first)}), stacked(op, {op.input(first + 1)}),
          op.input(first + 2), inputs.second, stacked(op, {second_weights})},
         {output});
}

void rnn(Lowering& op) {
  add_rnn(op, op.options<schema::RNNOptions>(), {}, 1, {op.input(0)}, kNoValue, op.output());
}

void sequence_rnn(Lowering& op) {
  const auto& options = op.options<schema::SequenceRNNOptions>();
  add_rnn(op, options, {options.time_major()}, 1, {op.input(0)}, kNoValue, op.output());
}

void bidirectional_rnn(Lowering& op) {
  const auto& options = op.options<schema::BidirectionalSequenceRNNOptions>();
  add_directions(op, op.optional_input(9), op.optional_input(10) != kNoValue,
                 options.merge_outputs(),
                 [&](bool backward, DirectionInputs inputs, ValueId output) {
                   add_rnn(op, options, {options.time_major(), backward}, backward ? 5 : 1, inputs,
                           op.optional_input(backward ? 11 : 10), output);
                 });
}

void svdf(Lowering& op) {
  const auto& options = op.options<schema::SVDFOptions>();
  const Shape time = op.value(op.input(2)).shape;
  require(time.rank() == 2, "the time weights must have 2 dimensions, not shape {}", time);
  ops::Svdf layer{options.rank(), activation_of(options.fused_activation_function()),
                  quantizer_of(options), state_of(op, 4, time[0], time[1])};
  ValueId bias = op.optional_input(3);
  if (op.type(op.input(0)).dtype == DType::int8) {
    const TensorType state = op.type(op.input(4));
    require_supported(state.dtype == DType::int16 && state.per_tensor() && state.scale() > 0 &&
                          op.type(op.input(2)).per_tensor(),
                      "an integer layer needs an int16 state, and time weights with one scale");
    // LiteRT insists on this name, and leaves the clamping to the output's range.
    require_supported(options.fused_activation_function() == schema::ActivationFunctionType::RELU,
                      "an integer layer must have the activation RELU");
    layer.activation = {};
    layer.feature_step = state.scale();
    layer.sum_step = state.scale() * op.type(op.input(2)).scale();
    bias = as_reals(op, bias, layer.sum_step);
  }
  op.emit(layer, {op.input(0), stacked(op, {op.input(1)}), as_reals(op, op.input(2)), bias});
}

}  // namespace

std::vector<Rule> recurrent_rules() {
  using enum schema::BuiltinOperator;
  return {
      {BIDIRECTIONAL_SEQUENCE_RNN, bidirectional_rnn},
      {RNN, rnn},
      {SVDF, svdf},
      {UNIDIRECTIONAL_SEQUENCE_RNN, sequence_rnn},
  };
}

}  // namespace veery::tflite
