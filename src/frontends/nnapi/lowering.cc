#include "frontends/nnapi/lowering.h"

#include "ops/compositions.h"
#include "ops/elements.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/reinterpret.h"
#include "ops/sequence.h"

namespace veery::nnapi {
namespace {

// The permutation that exchanges `axis` and the last one, in any rank.
ValueId exchange(Lowering& op, ValueId id, int axis) {
  const TensorType index{DType::int32};
  const ValueId zero = op.integers({0});
  const ValueId one = op.integers({1});
  const ValueId axes =
      op.compute(ops::Progression{}, {zero, one, ops::shape_of(op, ops::shape_of(op, id))}, index);
  const auto entry = [&](int at) {
    return op.compute(ops::StridedSlice{.shrink_axis_mask = 1},
                      {axes, op.integers({at}), zero, one}, index);
  };
  const auto replaced = [&](ValueId old, ValueId fresh, ValueId others) {
    const ValueId here =
        op.compute(ops::Binary{ops::Binary::Kind::equal}, {axes, old}, {DType::boolean});
    return op.compute(ops::Select{}, {here, fresh, others}, index);
  };
  const ValueId chosen = entry(axis);
  const ValueId last = entry(-1);
  return replaced(chosen, last, replaced(last, chosen, axes));
}

}  // namespace

ValueId Lowering::input(size_t position) const {
  const ValueId id = scope_.values[operation_.inputs[position]];
  require(id != kNoValue, "input {} is omitted", position);
  return id;
}

Lowering::Inputs Lowering::inputs(size_t first, size_t last) const {
  Inputs ids;
  for (size_t position = first; position < last; ++position) ids.push_back(input(position));
  return ids;
}

ValueId Lowering::optional_input(size_t position) const {
  if (position >= input_count()) return kNoValue;
  assumption(position);
  return scope_.values[operation_.inputs[position]];
}

std::vector<ValueId> Lowering::outputs() const {
  std::vector<ValueId> ids;
  for (const uint32_t index : operation_.outputs) ids.push_back(scope_.values[index]);
  return ids;
}

// Null unless the operand is an input of the main network.
Assumption* Lowering::assumption(size_t position) const {
  if (graph().index != 0 || operand(position).role != Operand::Role::input) return nullptr;
  if (module_.arguments.empty()) throw Waiting{};
  const std::vector<uint32_t>& all = scope_.network.inputs;
  return &module_.notes
              .assumptions[std::ranges::find(all, operation_.inputs[position]) - all.begin()];
}

Dimensions Lowering::dimensions(size_t position) const {
  const Operand& declared = operand(position);
  if (byte_size(declared.type, declared.dimensions) > 0) return declared.dimensions;
  Assumption* assumed = assumption(position);
  if (assumed == nullptr) return declared.dimensions;
  return assumed->dimensions.emplace(
      module_.arguments[assumed - module_.notes.assumptions.data()].dimensions);
}

Tensor Lowering::parameter(size_t position) const {
  input(position);
  std::span<const std::byte> data = operand(position).data;
  if (Assumption* assumed = assumption(position)) {
    data = module_.arguments[assumed - module_.notes.assumptions.data()].data;
    assumed->data.emplace(data.begin(), data.end());
  }
  require_supported(!data.empty(), "input {} must be a constant or an input of the main model",
                    position);
  Tensor copy(tensor_type(operand(position)), shape_of(dimensions(position)));
  std::ranges::copy(data, copy.view().bytes());
  if (copy.view().dtype() == DType::boolean) copy_booleans(data, copy.view().bytes());
  return copy;
}

std::vector<int> Lowering::integer_list(size_t position) const {
  const Tensor values = parameter(position);
  const ops::Elements elements(values.view());
  std::vector<int> list(values.view().element_count());
  for (int i = 0; i < std::ssize(list); ++i) list[i] = static_cast<int>(elements.integer(i));
  return list;
}

int Lowering::integer_or(size_t position, int otherwise) const {
  return optional_input(position) == kNoValue ? otherwise : integer(position);
}

float Lowering::real(size_t position) const { return real_values(parameter(position).view())[0]; }

ops::Clamp Lowering::clamp(size_t position) const {
  constexpr std::array<ops::Clamp, 4> kClamps{{{}, {.low = 0}, {-1, 1}, {0, 6}}};
  const int code = integer(position);
  require(code >= 0 && code < std::ssize(kClamps), "activation {} does not exist", code);
  return kClamps[code];
}

ValueId Lowering::converted(ValueId id, ValueId like) {
  return type(id) == type(like) ? id : compute(ops::Unary{}, {id}, type(like));
}

ValueId Lowering::float_scalar(float value) {
  return graph().add_value({DType::float32}, {},
                           Constant::copy_of(std::as_bytes(std::span(&value, 1))));
}

void Lowering::emit_tensor(Op op, Inputs inputs) {
  if (result().dimensions.size() > 1) return emit(std::move(op), std::move(inputs));
  const ValueId any = compute(std::move(op), std::move(inputs), type(output()));
  const ValueId shape = ops::shape_of(*this, any);
  emit(ops::Reshape{},
       {any, compute(ops::BroadcastShapes{}, {shape, integers({1})}, {DType::int32})});
}

void Lowering::emit_elementwise(Op op, Inputs inputs) {
  const bool channels_first =
      std::ranges::all_of(inputs, [&](ValueId id) { return scope_.channels_last.contains(id); });
  if (channels_first) {
    for (ValueId& id : inputs) id = scope_.channels_last[id];
  }
  emit_image(std::move(op), std::move(inputs), channels_first);
}

void Lowering::emit_along(int axis, Op op) {
  const auto rank = std::ssize(operand(0).dimensions);
  if (axis == -1 || axis == rank - 1) return emit(std::move(op), {input(0)});
  const ValueId order = exchange(*this, input(0), axis);
  const ValueId turned = compute(ops::Transpose{}, {input(0), order}, type(input(0)));
  emit(ops::Transpose{}, {compute(std::move(op), {turned}, type(output())), order});
}

ValueId Lowering::image(size_t position, bool channels_first) {
  const ValueId id = input(position);
  if (!channels_first) return id;
  if (scope_.channels_last.contains(id)) return scope_.channels_last[id];
  const ValueId order = integers({0, 2, 3, 1});
  return compute(ops::Transpose{}, {id, order}, type(id));
}

void Lowering::emit_image(Op op, Inputs inputs, bool channels_first) {
  if (!channels_first) return emit(std::move(op), std::move(inputs));
  const ValueId last = compute(std::move(op), std::move(inputs), type(output()));
  // Backends choose how to pack weights by the declared shape.
  if (const Shape first = value(output()).shape; first.rank() == 4) {
    graph().values[last].shape = {first[0], first[2], first[3], first[1]};
  }
  emit(ops::Transpose{}, {last, integers({0, 3, 1, 2})});
  scope_.channels_last[output()] = last;
}

const Rule& find_rule(int32_t code) {
  static const auto kRules = [] {
    std::map<int32_t, Rule> rules;
    for (const auto family : {control_rules, detection_rules, elementwise_rules, image_rules,
                              integer_lstm_rules, layer_rules, movement_rules, recurrent_rules}) {
      for (const Rule& rule : family()) rules.emplace(rule.code, rule);
    }
    return rules;
  }();
  const auto found = kRules.find(code);
  require(found != kRules.end(), "operation type {} does not exist", code);
  return found->second;
}

}  // namespace veery::nnapi
