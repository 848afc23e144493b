#include "frontends/tflite/lowering.h"

#include "graph/types.h"
#include "ops/elementwise.h"

namespace veery::tflite {

int ModuleScope::slot(const std::string& key) {
  const auto [place, added] = slots.try_emplace(key, module.state_count);
  if (added) ++module.state_count;
  return place->second;
}

const Graph& ModuleScope::subgraph(int index) const {
  require(index >= 0 && index < std::ssize(module.graphs), "subgraph {} does not exist", index);
  return module.graphs[index];
}

ValueId Lowering::input(size_t position) const {
  require(optional_input(position) != kNoValue, "input {} is missing", position);
  return inputs()[position];
}

ValueId Lowering::output() const {
  require(outputs().size() == 1, "it has {} outputs instead of 1", outputs().size());
  return outputs()[0];
}

void Lowering::emit_moved(Op op, Inputs inputs) {
  require(!inputs.empty() && inputs[0] != kNoValue, "its input is missing");
  require(!outputs().empty(), "it has no output");
  inputs[0] = relabelled(inputs[0], outputs()[0]);
  emit(std::move(op), std::move(inputs));
}

void Lowering::define_handle(const std::string& key, const Shape& shape) {
  const int32_t slot = scope_.slot(key);
  Value& handle = graph().values[output()];
  require(handle.type.dtype == DType::resource && !handle.constant,
          "its output must be a resource of its own");
  handle.shape = shape;
  handle.shape_signature.assign(shape.begin(), shape.end());
  handle.constant = Constant::copy_of(std::as_bytes(std::span(&slot, 1)));
}

ops::Clamp Lowering::clamp_of(schema::ActivationFunctionType activation) {
  using enum schema::ActivationFunctionType;
  switch (activation) {
    case NONE:
    case TANH:
      return {};
    case RELU:
      return {.low = 0};
    case RELU_N1_TO_1:
      return {-1, 1};
    case RELU6:
      return {0, 6};
    case SIGN_BIT:
      fail(ErrorKind::unsupported, "the fused activation SIGN_BIT is not supported");
  }
  fail(ErrorKind::invalid_model, "activation {} does not exist", static_cast<int>(activation));
}

void Lowering::emit_activated(Op op, Inputs inputs, schema::ActivationFunctionType activation) {
  if (activation != schema::ActivationFunctionType::TANH) {
    return emit(std::move(op), std::move(inputs));
  }
  // No scale is given for the value before it.
  require_supported(is_float(type(output()).dtype), "a fused TANH needs a float output");
  const ValueId before = compute(std::move(op), std::move(inputs), type(output()));
  emit(ops::Unary{ops::Unary::Kind::tanh}, {before});
}

Code code_of(const schema::OperatorCode& entry) {
  return std::max(entry.builtin_code(), static_cast<Code>(entry.deprecated_builtin_code()));
}

Lower find_rule(Code code, std::string_view name) {
  static const auto kRules = [] {
    std::map<std::pair<Code, std::string_view>, Lower> rules;
    for (const auto family :
         {elementwise_rules, layer_rules, window_rules, signal_rules, table_rules, random_rules,
          lstm_rules, recurrent_rules, movement_rules, rearranging_rules, indexed_rules,
          normalizing_rules, stablehlo_rules, control_rules, detection_rules, embedding_rules}) {
      for (const Rule& rule : family()) rules[{rule.code, rule.custom_name}] = rule.lower;
    }
    return rules;
  }();
  const bool custom = code == Code::CUSTOM;
  const auto found = kRules.find({code, custom ? name : std::string_view()});
  if (found != kRules.end()) return found->second;
  require_supported(custom, "Veery does not implement this operator; run the model with LiteRT");
  require_supported(name != "edgetpu-custom-op",
                    "the model is compiled for an Edge TPU; use the .tflite file that was given to "
                    "edgetpu_compiler");
  require_supported(!name.starts_with("Flex"),
                    "this is a TensorFlow operator; convert the model again with TFLITE_BUILTINS "
                    "only, without SELECT_TF_OPS");
  fail(ErrorKind::unsupported,
       "Veery does not know this custom operator; give a function for it in custom_operators "
       "(Python or C++), or convert the model again with built-in operators only");
}

}  // namespace veery::tflite
