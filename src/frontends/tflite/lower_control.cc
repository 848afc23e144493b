// Rules for operators that call subgraphs or keep state.
#include "frontends/tflite/lowering.h"
#include "ops/branch.h"
#include "ops/control.h"

namespace veery::tflite {
namespace {

// Operators can share one list, so without a limit a small file could take long to check.
constexpr int kMaxBranches = 1024;

void while_loop(Lowering& op) {
  const auto& options = op.options<schema::WhileOptions>();
  const ops::While loop{options.cond_subgraph_index(), options.body_subgraph_index()};
  op.emit(loop);
  ops::While::check_subgraphs(op.graph().views(op.inputs()), op.scope().subgraph(loop.condition),
                              op.scope().subgraph(loop.body));
}

// Emits a node that runs one of its subgraphs on all inputs from `first_argument` on.
void emit_call(Lowering& op, const Op& call, size_t first_argument) {
  op.emit(call);
  const auto arguments = op.graph().views(std::span(op.inputs()).subspan(first_argument));
  const auto results = op.graph().views(op.outputs());
  for (const int index : call.subgraphs()) {
    ops::Call::check_subgraph(op.scope().subgraph(index), arguments, results);
  }
}

void if_else(Lowering& op) {
  const auto& options = op.options<schema::IfOptions>();
  require(op.type(op.input(0)).dtype == DType::boolean, "the condition must be a boolean");
  emit_call(op, ops::Branch{{options.else_subgraph_index(), options.then_subgraph_index()}}, 1);
}

void case_of(Lowering& op) {
  const auto* branches = op.later_options<schema::StablehloCaseOptions>().branch_subgraph_indices();
  require_supported(count(branches) <= kMaxBranches, "it has over {} branches", kMaxBranches);
  emit_call(op, ops::Branch{numbers(branches)}, 1);
}

void composite(Lowering& op) {
  const auto& options = op.later_options<schema::StableHLOCompositeOptions>();
  emit_call(op, ops::Call{options.decomposition_subgraph_index()}, 0);
}

void call_once(Lowering& op) {
  const int subgraph = op.options<schema::CallOnceOptions>().init_subgraph_index();
  require(op.scope().subgraph(subgraph).inputs.empty(), "subgraph {} must not have inputs",
          subgraph);
  op.emit(ops::CallOnce{subgraph, op.scope().slot(fmt::format("once {}", subgraph))});
}

void variable_handle(Lowering& op) {
  const auto& options = op.options<schema::VarHandleOptions>();
  const std::string_view container = text(options.container());
  op.define_handle(
      fmt::format("variable {} {}{}", container.size(), container, text(options.shared_name())));
}

}  // namespace

std::vector<Rule> control_rules() {
  using enum schema::BuiltinOperator;
  return {
      {ASSIGN_VARIABLE, [](Lowering& op) { op.emit(ops::AssignVariable{}); }},
      {CALL_ONCE, call_once},
      {IF, if_else},
      {READ_VARIABLE, [](Lowering& op) { op.emit(ops::ReadVariable{}); }},
      {STABLEHLO_CASE, case_of},
      {STABLEHLO_COMPOSITE, composite},
      {VAR_HANDLE, variable_handle},
      {WHILE, while_loop},
  };
}

}  // namespace veery::tflite
