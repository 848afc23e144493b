#include "ops/branch.h"

#include "ops/checks.h"
#include "ops/elements.h"

namespace veery::ops {
namespace {

void give(std::span<const TensorView> results, Host& host) {
  for (size_t i = 0; i < results.size(); ++i) {
    copy_elements(results[i], host.allocate_output(i, results[i].shape));
  }
}

}  // namespace

void Call::check(const Operands& operands) const {
  require_counts(operands, operands.inputs.size(), 0, operands.outputs.size());
}

void Call::check_subgraph(const Graph& callee, std::span<const TensorView> arguments,
                          std::span<const TensorView> results) {
  const auto matches = [&](std::span<const ValueId> ids, std::span<const TensorView> tensors) {
    const auto dtype = [&](ValueId id) { return callee.values[id].type.dtype; };
    return std::ranges::equal(ids, tensors, {}, dtype, &TensorView::dtype);
  };
  require(matches(callee.inputs, arguments), "subgraph {} must take the types of its {} arguments",
          callee.index, arguments.size());
  require(matches(callee.outputs, results), "subgraph {} must give the types of its {} outputs",
          callee.index, results.size());
}

void Call::evaluate(const Operands& operands, Host& host) const {
  give(host.call(subgraph, operands.inputs), host);
}

void Branch::check(const Operands& operands) const {
  require_counts(operands, std::max<size_t>(operands.inputs.size(), 1), 0, operands.outputs.size());
  require(!branches.empty(), "it has no branch");
  require(is_index(operands.in(0)) || operands.in(0).dtype() == DType::boolean,
          "a {} cannot choose a branch", operands.in(0).dtype());
}

void Branch::evaluate(const Operands& operands, Host& host) const {
  require_scalar(operands.in(0), "the condition");
  const int64_t choice = Elements(operands.in(0)).integer(0);
  const bool listed = choice >= 0 && choice < std::ssize(branches);
  give(host.call(listed ? branches[choice] : branches.back(), operands.inputs.subspan(1)), host);
}

}  // namespace veery::ops
