// Rules for the recurrent operations on real values. NNAPI passes each state in and out as a
// tensor, so a rule writes it to the session before the layer, and reads it back after.
#include "frontends/nnapi/gates.h"
#include "ops/compositions.h"
#include "ops/product.h"
#include "ops/reduction.h"

namespace veery::nnapi {
namespace {

using ops::Lstm;
using B = ops::Binary::Kind;

const TensorType kFloat{DType::float32};
constexpr size_t kAbsent = 100;  // No operation has an input here.

ops::Activation activation_at(const Lowering& op, size_t position) {
  constexpr int kTanh = 4;
  constexpr int kLogistic = 6;
  const int code = op.integer(position);
  if (code != kTanh && code != kLogistic) return {.clamp = op.clamp(position)};
  return {.tanh = code == kTanh, .logistic = code == kLogistic};
}

// One direction of a layer. Its states are the inputs from `first_state` on.
struct Direction {
  ops::Recurrence layer{};
  ValueId input = kNoValue;
  ValueId second_input = kNoValue;
  size_t first_state = 0;
  ValueId output = kNoValue;
  std::vector<ValueId> last_states{};  // None, or one for each state.
};

// `size` is that of one member of the batch.
ops::State given_state(Lowering& op, const Direction& direction, size_t which, ValueId size) {
  const int axis = direction.layer.time_major ? 1 : 0;
  // The reshape only checks: a layer that finds a state of another size starts from zeros.
  const ValueId given = ops::reshaped(op, op.input(direction.first_state + which),
                                      {ops::dimensions(op, direction.input, axis, axis + 1), size});
  const ops::State state{op.module().state_count++};
  op.add(ops::WriteState{state}, {given}, {});
  return state;
}

void give_states(Lowering& op, const Direction& direction, const std::vector<ops::State>& states) {
  for (size_t which = 0; which < direction.last_states.size(); ++which) {
    op.add(ops::Reshape{},
           {op.compute(ops::ReadState{states[which]}, {}, kFloat),
            ops::shape_of(op, op.input(direction.first_state + which))},
           {direction.last_states[which]});
  }
}

// The outputs from `first` on, if the operation has them.
std::vector<ValueId> optional_outputs(const Lowering& op, size_t first, size_t count) {
  const std::vector<ValueId> all = op.outputs();
  if (all.size() <= first) return {};
  return {all.data() + first, all.data() + first + count};
}

// With weights for it, the auxiliary input feeds both directions. Without, it is the backward
// input.
template <class Add>
void add_directions(Lowering& op, const Direction& forward, size_t auxiliary, size_t weights,
                    bool merged, size_t states, const Add& add) {
  const size_t sequences = merged ? 1 : 2;
  const size_t count = op.outputs().size();
  require(count == sequences || count == sequences + 2 * states, "it cannot have {} outputs",
          count);
  Lowering::Inputs results;
  for (const size_t backward : {0, 1}) {
    Direction direction = forward;
    direction.layer.backward = backward != 0;
    if (op.optional_input(weights) != kNoValue) {
      direction.second_input = op.input(auxiliary);
    } else if (backward != 0 && op.optional_input(auxiliary) != kNoValue) {
      direction.input = op.input(auxiliary);
    }
    direction.output = merged ? op.graph().add_value(kFloat) : op.output(backward);
    if (count > sequences) {
      direction.last_states = optional_outputs(op, sequences + backward * states, states);
    }
    add(direction);
    results.push_back(direction.output);
  }
  if (merged) op.add(ops::Concat{-1}, results, {op.output()});
}

// The input weights, the recurrent weights and the bias come just before the state.
void add_rnn(Lowering& op, const Direction& direction, ValueId second_weights = kNoValue) {
  const size_t weights = direction.first_state - 3;
  ops::Rnn rnn{direction.layer};
  rnn.output_state = given_state(op, direction, 0, ops::dimensions(op, op.input(weights), 0, 1));
  op.add(rnn,
         {direction.input, op.input(weights), op.input(weights + 1), op.input(weights + 2),
          direction.second_input, second_weights},
         {direction.output});
  give_states(op, direction, {rnn.output_state});
}

void rnn(Lowering& op) {
  add_rnn(op, {{.activation = activation_at(op, 5)}, op.input(0), kNoValue, 4, op.output(1)});
  op.add(ops::Unary{}, {op.output(1)}, {op.output(0)});
}

void sequence_rnn(Lowering& op) {
  add_rnn(op, {{.time_major = op.flag(6), .activation = activation_at(op, 5)},
               op.input(0),
               kNoValue,
               4,
               op.output(),
               optional_outputs(op, 1, 1)});
}

void bidirectional_rnn(Lowering& op) {
  const Direction forward{{.time_major = op.flag(13), .activation = activation_at(op, 12)},
                          op.input(0)};
  add_directions(op, forward, 9, 10, op.flag(14), 1, [&](Direction direction) {
    direction.first_state = direction.layer.backward ? 8 : 4;
    add_rnn(op, direction, op.optional_input(direction.layer.backward ? 11 : 10));
  });
}

// Where one direction's tensors are among the operation's inputs.
struct Layout {
  size_t weights = 1;  // Then the recurrent ones, the peepholes, the biases and the projection.
  size_t clips = 21;
  size_t norm_weights = kAbsent;
  size_t second_weights = kAbsent;
};

// Returns the stacked biases.
ValueId add_lstm(Lowering& op, const Direction& direction, const Layout& at) {
  const auto clip = [&](size_t position) {
    const float limit = op.real(position);
    require(limit >= 0, "a clip cannot be {}", limit);
    return limit > 0 ? ops::Clamp{-limit, limit} : ops::Clamp{};
  };
  Lstm lstm{direction.layer};
  lstm.coupled = op.optional_input(at.weights) == kNoValue;
  lstm.cell_clamp = clip(at.clips);
  lstm.projection_clamp = clip(at.clips + 1);
  const ValueId of_output_gate = op.input(at.weights + 7);  // [cells, outputs]
  lstm.output_state = given_state(op, direction, 0, ops::dimensions(op, of_output_gate, 1, 2));
  lstm.cell_state = given_state(op, direction, 1, ops::dimensions(op, of_output_gate, 0, 1));
  const auto gates = [&](size_t first) {
    return stacked(op, first, std::span(kGatePlaces).first(lstm.gates()));
  };
  const ValueId biases = gates(at.weights + 11);
  op.add(lstm,
         {direction.input, gates(at.weights), gates(at.weights + 4), biases, direction.second_input,
          gates(at.second_weights),
          stacked(op, at.weights + 8, std::span(kPeepholePlaces).first(lstm.gates() - 1)),
          gates(at.norm_weights), op.optional_input(at.weights + 15),
          op.optional_input(at.weights + 16)},
         {direction.output});
  give_states(op, direction, {lstm.output_state, lstm.cell_state});
  return biases;
}

void lstm(Lowering& op) {
  const ValueId biases = add_lstm(op,
                                  {{.activation = activation_at(op, 20)},
                                   op.input(0),
                                   kNoValue,
                                   18,
                                   op.output(3),
                                   optional_outputs(op, 1, 2)},
                                  {.norm_weights = 23});
  // Android's scratch memory, of which only the shape is defined.
  const ValueId shape =
      ops::joined(op, {ops::dimensions(op, op.input(0), 0, 1), ops::shape_of(op, biases)});
  op.add(ops::BroadcastTo{}, {op.float_scalar(0), shape}, {op.output(0)});
}

void sequence_lstm(Lowering& op) {
  add_lstm(op,
           {{.time_major = op.flag(23), .activation = activation_at(op, 20)},
            op.input(0),
            kNoValue,
            18,
            op.output(),
            optional_outputs(op, 1, 2)},
           {.norm_weights = 24});
}

void bidirectional_lstm(Lowering& op) {
  const Direction forward{{.time_major = op.flag(52), .activation = activation_at(op, 48)},
                          op.input(0)};
  add_directions(op, forward, 39, 41, op.flag(51), 2, [&](Direction direction) {
    direction.first_state = direction.layer.backward ? 37 : 35;
    add_lstm(op, direction,
             direction.layer.backward ? Layout{18, 49, 57, 44} : Layout{1, 49, 53, 40});
  });
}

// The state holds each filter's last features, oldest first, and then a free place.
void svdf(Lowering& op) {
  const auto last_axis = [&](ValueId id, int begin, int end) {
    return op.compute(ops::StridedSlice{.ellipsis_mask = 1},
                      {id, op.integers({0, begin}), op.integers({0, end}), op.integers({1, 1})},
                      kFloat);
  };
  const auto sum = [&](ValueId id) {
    return op.compute(ops::Reduce{ops::Reduce::Kind::sum}, {id, op.integers({-1})}, kFloat);
  };
  const ValueId batch = ops::dimensions(op, op.input(0), 0, 1);
  const ValueId history = ops::reshaped(op, op.input(4), {batch, ops::shape_of(op, op.input(2))});
  const ValueId features = op.compute(ops::MatMul{.transpose_b = true}, op.inputs(0, 2), kFloat);
  const ValueId newest = op.compute(ops::ExpandDims{}, {features, op.integers({-1})}, kFloat);
  const ValueId window = op.compute(ops::Concat{-1}, {last_axis(history, 0, -1), newest}, kFloat);
  const ValueId filters = sum(op.compute(ops::Binary{B::mul}, {window, op.input(2)}, kFloat));
  require(op.integer(5) > 0, "its rank cannot be {}", op.integer(5));
  ValueId units = sum(ops::reshaped(op, filters, {batch, op.integers({-1, op.integer(5)})}));
  if (op.optional_input(3) != kNoValue) {
    units = op.compute(ops::Binary{B::add}, {units, op.input(3)}, kFloat);
  }
  using Kind = ops::Unary::Kind;
  const ops::Activation activation = activation_at(op, 6);
  const Kind kind =
      activation.tanh ? Kind::tanh : (activation.logistic ? Kind::logistic : Kind::identity);
  op.add(ops::Unary{.kind = kind, .clamp = activation.clamp}, {units}, {op.output(1)});

  const ValueId free =
      op.compute(ops::BroadcastTo{}, {op.float_scalar(0), ops::shape_of(op, newest)}, kFloat);
  const ValueId next = op.compute(ops::Concat{-1}, {last_axis(window, 1, INT32_MAX), free}, kFloat);
  op.add(ops::Reshape{}, {next, ops::joined(op, {batch, op.integers({-1})})}, {op.output(0)});
}

}  // namespace

std::vector<Rule> recurrent_rules() {
  return {
      {42, "BIDIRECTIONAL_SEQUENCE_LSTM", "FH: T48issbbT8>T|T|T3|T", bidirectional_lstm},
      {43, "BIDIRECTIONAL_SEQUENCE_RNN", "FH: T12ibb>T|T|T|T", bidirectional_rnn},
      {16, "LSTM", "FH: T20iss|T4>T4", lstm},
      {24, "RNN", "FH: T5i>TT", rnn},
      {27, "SVDF", "FH: T5ii>TT", svdf},
      {92, "UNIDIRECTIONAL_SEQUENCE_LSTM", "FH: T20issbT4>T|TT", sequence_lstm},
      {93, "UNIDIRECTIONAL_SEQUENCE_RNN", "FH: T5ii>T|T", sequence_rnn},
  };
}

}  // namespace veery::nnapi
