// Rules for operators that call subgraphs or keep state.
#include "frontends/tflite/lowering.h"
#include "ops/control.h"

namespace veery::tflite {
namespace {

void while_loop(Lowering& op) {
  const auto& options = op.options<schema::WhileOptions>();
  const ops::While loop{options.cond_subgraph_index(), options.body_subgraph_index()};
  op.emit(loop);
  ops::While::check_subgraphs(op.graph().views(op.inputs()), op.scope().subgraph(loop.condition),
                              op.scope().subgraph(loop.body));
}

void call_once(Lowering& op) {
  const int subgraph = op.options<schema::CallOnceOptions>().init_subgraph_index();
  require(op.scope().subgraph(subgraph).inputs.empty(), "subgraph {} must not have inputs",
          subgraph);
  op.emit(ops::CallOnce{subgraph, op.scope().slot(fmt::format("once {}", subgraph))});
}

// A handle is known from its names alone, so it is a constant.
void variable_handle(Lowering& op) {
  const auto& options = op.options<schema::VarHandleOptions>();
  const std::string_view container = text(options.container());
  const int32_t slot = op.scope().slot(
      fmt::format("variable {} {}{}", container.size(), container, text(options.shared_name())));
  Value& handle = op.graph().values[op.output()];
  require(handle.type.dtype == DType::resource && !handle.constant,
          "its output must be a resource of its own");
  handle.shape = {};
  handle.shape_signature.clear();
  handle.constant = Constant::copy_of(std::as_bytes(std::span(&slot, 1)));
}

}  // namespace

std::vector<Rule> control_rules() {
  using enum Code;
  return {
      {ASSIGN_VARIABLE, [](Lowering& op) { op.emit(ops::AssignVariable{}); }},
      {CALL_ONCE, call_once},
      {READ_VARIABLE, [](Lowering& op) { op.emit(ops::ReadVariable{}); }},
      {VAR_HANDLE, variable_handle},
      {WHILE, while_loop},
  };
}

}  // namespace veery::tflite
