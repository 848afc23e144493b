// Rules for the operations that call other networks.
#include "frontends/nnapi/lowering.h"
#include "ops/branch.h"
#include "ops/control.h"

namespace veery::nnapi {
namespace {

struct OperandList {
  const Network& network;
  std::span<const uint32_t> indices;

  OperandList first(size_t count) const {
    return {network, indices.first(std::min(count, indices.size()))};
  }
};

void require_alike(const OperandList& a, const OperandList& b, std::string_view what) {
  const auto alike = [&](uint32_t i, uint32_t j) {
    const Operand& x = a.network.operands[i];
    const Operand& y = b.network.operands[j];
    return same_elements(x, y) && combined(x.dimensions, y.dimensions);
  };
  require(std::ranges::equal(a.indices, b.indices, alike), "{} differ in number, type or shape",
          what);
}

void check_condition(const Operand& condition) {
  require(condition.type == Type::boolean_tensor && condition.dimensions == Dimensions{1},
          "the condition must be a boolean tensor of shape [1]");
}

// The network at `position`, which must take the inputs from `first_argument` on.
const Network& callee(const Network& network, const Operation& operation, size_t position,
                      size_t first_argument) {
  const Network* called = network.operands[operation.inputs[position]].network.get();
  require(called != nullptr, "input {} has not been given a model", position);
  require_alike({network, std::span(operation.inputs).subspan(first_argument)},
                {*called, called->inputs}, "its inputs and those of a model that it calls");
  return *called;
}

void check_if(const Network& network, const Operation& operation) {
  check_condition(network.operands[operation.inputs[0]]);
  for (const size_t position : {1, 2}) {
    const Network& branch = callee(network, operation, position, 3);
    require_alike({network, operation.outputs}, {branch, branch.outputs},
                  "its outputs and those of a branch");
  }
}

void check_while(const Network& network, const Operation& operation) {
  const Network& condition = callee(network, operation, 0, 2);
  require(condition.outputs.size() == 1, "the condition must have one output");
  check_condition(condition.operands[condition.outputs[0]]);
  const Network& body = callee(network, operation, 1, 2);
  const OperandList results{body, body.outputs};
  require_alike(results, OperandList{body, body.inputs}.first(body.outputs.size()),
                "the body's outputs and its first inputs");
  require_alike({network, operation.outputs}, results.first(operation.outputs.size()),
                "its outputs and the body's first");
}

void if_else(Lowering& op) {
  const auto branch = [&](size_t at) {
    return op.module().subgraph(*op.operand(at).network, false);
  };
  Lowering::Inputs inputs = op.inputs(3, op.input_count());
  inputs.insert(inputs.begin(), op.input(0));
  op.emit(ops::Branch{{branch(2), branch(1)}}, std::move(inputs));
}

void while_loop(Lowering& op) {
  const ops::While loop{op.module().subgraph(*op.operand(0).network, false),
                        op.module().subgraph(*op.operand(1).network, true)};
  const Lowering::Inputs values = op.inputs(2, op.input_count());
  std::vector<ValueId> outputs = op.outputs();
  while (outputs.size() < values.size()) {
    outputs.push_back(op.graph().add_value(op.type(values[outputs.size()])));
  }
  op.add(loop, values, std::move(outputs));
}

}  // namespace

std::vector<Rule> control_rules() {
  return {
      {96, "IF", "Bmm|?+>?+", if_else, check_if},
      {97, "WHILE", "mm?+>?+", while_loop, check_while},
  };
}

}  // namespace veery::nnapi
