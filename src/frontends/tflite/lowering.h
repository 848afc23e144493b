// Turns one of a file's operators into nodes. Each family of operators lists its rules in a table.
// A rule must not look at the shapes of tensors that are not constant, since a resize changes them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "frontends/tflite/flat.h"
#include "ops/composer.h"
#include "ops/numerics.h"

namespace veery::tflite {

// What the operators of all subgraphs share.
struct ModuleScope {
  Module module;  // Every subgraph has its tensors, inputs and outputs before any is lowered.
  std::map<std::string, int> slots;
  const schema::Model* model = nullptr;

  // The slot of Host::state that goes by `key`.
  int slot(const std::string& key);
  const Graph& subgraph(int index) const;
};

// An operator in the file, whose tensors are known to exist.
struct OperatorSite {
  const schema::Operator& table;
  int origin;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::span<const std::byte> custom_options;
};

class Lowering : public ops::Composer {
 public:
  Lowering(ModuleScope& scope, Graph& graph, const OperatorSite& site)
      : Composer(graph, site.origin), scope_(scope), site_(site) {}

  ModuleScope& scope() const { return scope_; }
  const schema::Operator& table() const { return site_.table; }
  std::span<const std::byte> custom_options() const { return site_.custom_options; }
  template <class T>
  const T& options() const {
    return or_defaults(site_.table.builtin_options_as<T>());
  }
  template <class T>
  const T& later_options() const {  // Those in the schema's second union.
    return or_defaults(site_.table.builtin_options_2_as<T>());
  }

  const Inputs& inputs() const { return site_.inputs; }
  const std::vector<ValueId>& outputs() const { return site_.outputs; }
  ValueId input(size_t position) const;  // Throws if it is missing.
  ValueId optional_input(size_t position) const {
    return position < inputs().size() ? inputs()[position] : kNoValue;
  }
  ValueId output() const;  // Throws unless there is exactly one.

  // A node with the operator's own outputs.
  void emit(Op op, Inputs inputs) { add(std::move(op), std::move(inputs), outputs()); }
  void emit(Op op) { emit(std::move(op), inputs()); }
  // The same for a primitive that has a clamp, with a fused activation.
  template <class P>
  void emit(P primitive, const Inputs& inputs, schema::ActivationFunctionType activation) {
    primitive.clamp = clamp_of(activation);
    emit_activated(std::move(primitive), inputs, activation);
  }
  // For operators that LiteRT runs on stored values whatever their quantization: the first input
  // is taken to have the output's.
  void emit_moved(Op op, Inputs inputs);
  void emit_moved(Op op) { emit_moved(std::move(op), inputs()); }

  // Makes the output a resource for the slot that goes by `key`. That is known from the file
  // alone, so it is a constant.
  void define_handle(const std::string& key, const Shape& shape = {});
  static ops::Clamp clamp_of(schema::ActivationFunctionType activation);

 private:
  void emit_activated(Op op, Inputs inputs, schema::ActivationFunctionType activation);

  ModuleScope& scope_;
  const OperatorSite& site_;
};

using Lower = void (*)(Lowering& op);
using Code = schema::BuiltinOperator;

Code code_of(const schema::OperatorCode& entry);

// For an operator that is one primitive without attributes.
template <class P>
void plain(Lowering& op) {
  op.emit(P{});
}

struct Rule {
  Code code;
  Lower lower;
  std::string_view custom_name{};  // For Code::CUSTOM.
};

std::vector<Rule> elementwise_rules();
std::vector<Rule> embedding_rules();
std::vector<Rule> layer_rules();
std::vector<Rule> window_rules();
std::vector<Rule> signal_rules();
std::vector<Rule> table_rules();
std::vector<Rule> random_rules();
std::vector<Rule> lstm_rules();
std::vector<Rule> recurrent_rules();
std::vector<Rule> movement_rules();
std::vector<Rule> rearranging_rules();
std::vector<Rule> indexed_rules();
std::vector<Rule> normalizing_rules();
std::vector<Rule> stablehlo_rules();
std::vector<Rule> control_rules();
std::vector<Rule> detection_rules();

// Throws an `unsupported` error with the way out if there is no rule.
Lower find_rule(Code code, std::string_view name);

}  // namespace veery::tflite
