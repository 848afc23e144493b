// Turns one operation into nodes. Each family of operations lists its rules in a table.
//
// A rule can rely on its signature, so operands exist and have their types. It sees float16 as
// float32: only constants and the main network's inputs and outputs are held narrower.
#pragma once

#include <deque>
#include <map>

#include "frontends/nnapi/import.h"
#include "graph/fail.h"
#include "ops/composer.h"
#include "ops/numerics.h"

namespace veery::nnapi {

// What all networks of a module share.
struct ModuleScope {
  std::span<const Argument> arguments;
  ImportNotes& notes;
  bool relaxed = false;
  std::deque<Graph> graphs{};
  int state_count = 0;
  std::map<std::pair<const Network*, bool>, int> subgraphs{};

  // Lowers the network on first use. A loop's body also gives back the inputs that it only reads.
  int subgraph(const Network& network, bool is_body);
};

struct GraphScope {
  const Network& network;
  Graph& graph;
  std::vector<ValueId> values{};  // What rules see of each operand.
  // For an image that is channels-first, the channels-last one that it was made from. Readers take
  // that, so a run of NCHW operations transposes only at its ends.
  std::map<ValueId, ValueId> channels_last{};
};

// Thrown by a rule that needs an execution's arguments, when there are none yet.
struct Waiting {};

class Lowering : public ops::Composer {
 public:
  Lowering(ModuleScope& module, GraphScope& scope, int origin)
      : Composer(scope.graph, origin),
        module_(module),
        scope_(scope),
        operation_(scope.network.operations[origin]) {}

  ModuleScope& module() const { return module_; }
  bool relaxed() const { return module_.relaxed && scope_.network.relaxed; }

  size_t input_count() const { return operation_.inputs.size(); }
  const Operand& operand(size_t position) const {
    return scope_.network.operands[operation_.inputs[position]];
  }
  const Operand& result() const { return scope_.network.operands[operation_.outputs[0]]; }
  ValueId input(size_t position) const;  // Throws if it is omitted.
  Inputs inputs(size_t first, size_t last) const;
  ValueId optional_input(size_t position) const;  // It may also be past the end.
  ValueId output(size_t position = 0) const { return scope_.values[operation_.outputs[position]]; }
  std::vector<ValueId> outputs() const;

  // Parameters, from constants or from an execution's arguments.
  std::vector<int> integer_list(size_t position) const;
  int integer(size_t position) const { return integer_list(position)[0]; }
  int integer_or(size_t position, int otherwise) const;
  bool flag(size_t position) const { return integer_or(position, 0) != 0; }
  float real(size_t position) const;
  ops::Clamp clamp(size_t position) const;  // Of a fused activation.
  // As declared, or as an execution gives them. They may still be partly unknown.
  Dimensions dimensions(size_t position) const;

  // The same real values in the type of `like`.
  ValueId converted(ValueId id, ValueId like);
  ValueId float_scalar(float value);

  // A node with the operation's own outputs.
  void emit(Op op, Inputs inputs) { add(std::move(op), std::move(inputs), outputs()); }
  void emit(Op op) { emit(std::move(op), inputs(0, input_count())); }
  // Where the primitive may give a scalar, which NNAPI has as a tensor of one element.
  void emit_tensor(Op op, Inputs inputs);
  // For a primitive that treats all positions alike.
  void emit_elementwise(Op op, Inputs inputs);
  // For a primitive that works along the last axis of input 0.
  void emit_along(int axis, Op op);

  // An input as NHWC, and a node whose NHWC result is the output.
  ValueId image(size_t position, bool channels_first);
  void emit_image(Op op, Inputs inputs, bool channels_first);

 private:
  Assumption* assumption(size_t position) const;
  Tensor parameter(size_t position) const;

  ModuleScope& module_;
  GraphScope& scope_;
  const Operation& operation_;
};

struct Rule {
  int32_t code;
  std::string_view name;
  std::string_view signature;  // See signature.h.
  void (*lower)(Lowering& op);
  void (*check)(const Network& network, const Operation& operation) = nullptr;  // Any more rules.
  bool takes_flattened = false;
};

std::vector<Rule> control_rules();
std::vector<Rule> detection_rules();
std::vector<Rule> elementwise_rules();
std::vector<Rule> image_rules();
std::vector<Rule> integer_lstm_rules();
std::vector<Rule> layer_rules();
std::vector<Rule> movement_rules();
std::vector<Rule> recurrent_rules();

const Rule& find_rule(int32_t code);

}  // namespace veery::nnapi
