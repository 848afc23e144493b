// Operations that keep something between runs (recurrent layers, variables, tables and random
// streams), and those on text that go with them.
#include <cmath>

#include "api/graph_builder/request.h"
#include "ops/control.h"
#include "ops/fixed_point_cell.h"
#include "ops/integer_lstm.h"
#include "ops/random.h"
#include "ops/tables.h"
#include "ops/text_features.h"

namespace veery::builder {
namespace {

// Operations share a state by giving it the same name. One without a name is the layer's own.
ops::State state_of(Request& r, std::string_view attribute) {
  const std::string name = r.get(attribute, std::string());
  return {name.empty() ? r.draft.new_slot() : r.draft.named_slot("state " + name)};
}

ops::State named_state(Request& r) {
  require(!r.need<std::string>("state").empty(), "the state needs a name");
  return state_of(r, "state");
}

ops::Activation activation_of(Request& r, std::string_view usual) {
  const bool tanh = r.get("activation", std::string(usual)) == "tanh";
  const Activation activation = read_activation(r, "", usual);
  require_supported(tanh ? activation.clamp == ops::Clamp{} : !activation.function,
                    "a recurrent layer's activation is tanh or a clamp");
  return {tanh, activation.clamp};
}

ops::Recurrence recurrence_of(Request& r) {
  return {.time_major = r.flag("time_major"),
          .backward = r.flag("backward"),
          .output_state = state_of(r, "state")};
}

ops::Clamp clip_of(Request& r, std::string_view attribute) {
  const float limit = r.get(attribute, ops::Clamp{}.high);
  require(limit > 0, "'{}' cannot be {}", attribute, limit);
  return {-limit, limit};
}

void require_floats(const Request& r) {
  require_supported(r.type(0).dtype == DType::float32, "its input must be float32, not {}",
                    r.type(0).dtype);
}

Ids rnn(Request& r) {
  require_floats(r);
  ops::Rnn op{recurrence_of(r)};
  op.activation = activation_of(r, "tanh");
  return r.emit(op);
}

Ids lstm(Request& r) {
  require_floats(r);
  ops::Lstm op{recurrence_of(r), r.flag("coupled"), clip_of(r, "cell_clip"),
               clip_of(r, "projection_clip"), state_of(r, "cell_state")};
  op.activation = activation_of(r, "tanh");
  return r.emit(op);
}

float gate_scale(const TensorType& weights, int gate, int gates) {
  const std::span scales = weights.quantization.scales;
  if (scales.size() <= 1) return weights.scale();
  const std::span own = scales.subspan(scales.size() / gates * gate, scales.size() / gates);
  require(!own.empty() && std::ranges::count(own, own[0]) == std::ssize(own),
          "the rows of a gate must share a scale");
  return own[0];
}

// From the products of an operand at `scale` and a gate's weights to the gate's sum.
ops::FixedMultiplier to_gate_sum(float scale, const TensorType& weights, int gate, int gates) {
  return ops::FixedMultiplier(
      std::ldexp(gate_scale(weights, gate, gates) * scale, ops::kLogisticFractionBits));
}

// The most that a cell may hold, in its own steps.
int16_t cell_limit(Request& r, int fraction_bits) {
  const float limit = std::ldexp(clip_of(r, "cell_clip").high, fraction_bits);
  return static_cast<int16_t>(std::clamp<float>(limit, 1, INT16_MAX));
}

Ids integer_lstm(Request& r) {
  const TensorType output = r.result({DType::int8, {{1.0F / 128}, {0}}});
  ops::IntegerLstm op{recurrence_of(r)};
  op.quantizer = ops::RowQuantizer::of(output);
  op.coupled = r.flag("coupled");
  for (int gate = 0; gate < op.gates(); ++gate) {
    op.multipliers[gate] = {to_gate_sum(r.type(0).scale(), r.type(1), gate, op.gates()),
                            to_gate_sum(output.scale(), r.type(2), gate, op.gates())};
  }
  op.cell_state = state_of(r, "cell_state");
  op.cell_fraction_bits = r.get<uint8_t>("cell_fraction_bits", 11);
  op.cell_scale = std::ldexp(1.0F, -op.cell_fraction_bits);
  op.cell_limit = cell_limit(r, op.cell_fraction_bits);
  op.hidden_multiplier = ops::FixedMultiplier(0x1p-30F / output.scale());
  op.hidden_zero_point = output.zero_point();
  return r.emit(op, {output});
}

Ids fixed_point_cell(Request& r) {
  using Cell = ops::FixedPointCell;
  require_supported(r.inputs.size() <= Cell::kPeepholes,
                    "peepholes, normalization and a projection need lstm, or NNAPI");
  const TensorType output = r.type(Cell::kLastOutput);
  const TensorType cell = r.type(Cell::kLastCell);
  Cell op{.coupled = r.flag("coupled"), .cell_fraction_bits = -std::ilogb(cell.scale())};
  require(cell.scale() == std::ldexp(1.0F, -op.cell_fraction_bits) && cell.zero_point() == 0,
          "the cell's scale must be a power of two, without a zero point");
  require(r.result(output) == output && r.result(cell, 1) == cell,
          "a state cannot change its type");
  for (int gate = 0; gate < op.gates(); ++gate) {
    op.multipliers[gate] = {
        to_gate_sum(r.type(Cell::kInput).scale(), r.type(Cell::kInputWeights), gate, op.gates()),
        to_gate_sum(output.scale(), r.type(Cell::kOutputWeights), gate, op.gates())};
  }
  const int16_t limit = cell_limit(r, op.cell_fraction_bits);
  op.cell_range = {-limit, limit};
  op.hidden_multiplier = ops::FixedMultiplier(0x1p-30F / output.scale());
  op.hidden_zero_point = output.zero_point();
  return r.emit(op, {output, cell});
}

Ids svdf(Request& r) {
  require_floats(r);
  return r.emit(
      ops::Svdf{r.get("rank", 1), activation_of(r, "identity"), {}, {r.draft.new_slot()}});
}

Ids read_state(Request& r) {
  const auto shape = r.need<Shape>("shape");
  Ids outputs = r.emit(ops::ReadState{named_state(r), shape}, {{DType::float32}});
  r.draft.declare(outputs[0], shape);
  return outputs;
}

TensorType held_type(const Request& r) {
  const std::optional<TensorType>& held = r.draft.scope().facts[r.input(0)].held;
  if (!held) fail(ErrorKind::invalid_argument, "the value is not a variable");
  return *held;
}

Ids read_variable(Request& r) {
  require(r.result(held_type(r)) == held_type(r), "a variable cannot change its type");
  return r.emit(ops::ReadVariable{}, {held_type(r)});
}

Ids assign_variable(Request& r) {
  require(held_type(r) == r.type(1), "a variable cannot change its type");
  return r.emit(ops::AssignVariable{}, {});
}

Ids on_table(Request& r, Op op, const Types& types) {
  const int slot = r.draft.named_slot("table " + r.need<std::string>("table"));
  r.inputs.insert(r.inputs.begin(), r.draft.handle(slot));
  return r.emit(std::move(op), types);
}

ops::RandomSource source_of(Request& r) {
  return {r.draft.new_slot(), r.get<uint64_t>("seed", 0), r.get<uint64_t>("second_seed", 0)};
}

auto random_floats(bool normal) {
  return [normal](Request& r) {
    return r.emit(ops::RandomFloats{source_of(r), normal}, {{DType::float32}});
  };
}

Ids random_bits(Request& r) {
  return r.emit(
      ops::RandomBits{r.choose("algorithm", "philox threefry", false), r.need<Shape>("shape")},
      {{DType::uint64}, {DType::uint32}});
}

Ids skip_gram(Request& r) {
  return r.emit(
      ops::SkipGram{r.need<int>("words"), r.get("most_skipped", 0), r.flag("shorter_too")});
}

}  // namespace

Operations stateful_operations() {
  return {
      {"rnn", rnn},
      {"lstm", lstm},
      {"integer_lstm", integer_lstm},
      {"fixed_point_cell", fixed_point_cell},
      {"svdf", svdf},
      {"read_state", read_state},
      {"write_state", [](Request& r) { return r.emit(ops::WriteState{named_state(r)}, {}); }},
      {"read_variable", read_variable},
      {"assign_variable", assign_variable},

      {"table_import", [](Request& r) { return on_table(r, ops::TableImport{}, {}); }},
      {"table_find", [](Request& r) { return on_table(r, ops::TableFind{}, {r.type(1)}); }},
      {"table_size", [](Request& r) { return on_table(r, ops::TableSize{}, {{DType::int64}}); }},
      {"sorted_lookup",
       [](Request& r) {
         return r.emit(ops::SortedLookup{}, {r.type(2), {DType::uint8}});
       }},
      {"skip_gram", skip_gram},
      {"lsh_projection",
       [](Request& r) { return r.emit(ops::LshProjection{r.flag("sparse")}, {{DType::int32}}); }},

      {"random_uniform", random_floats(false)},
      {"random_normal", random_floats(true)},
      {"multinomial",
       [](Request& r) { return r.emit(ops::Multinomial{source_of(r)}, {{DType::int32}}); }},
      {"random_bits", random_bits},
  };
}

}  // namespace veery::builder
