#include "ops/control.h"

#include "graph/checkpoint.h"
#include "graph/overlap.h"
#include "ops/checks.h"
#include "ops/elements.h"

namespace veery::ops {
namespace {

bool same_dtypes(std::span<const TensorView> a, std::span<const TensorView> b) {
  return std::ranges::equal(a, b, {}, &TensorView::dtype, &TensorView::dtype);
}

bool holds(std::span<const TensorView> condition) {
  require(condition[0].element_count() == 1, "the condition has shape {}", condition[0].shape);
  return Elements(condition[0]).integer(0) != 0;
}

// Makes `values` the loop's state, which they may be parts of.
void advance(std::span<const TensorView> values, std::span<const TensorView> state, Host& host) {
  std::vector<TensorView> sources(values.begin(), values.end());
  std::vector<bool> unchanged(sources.size());
  std::vector<Buffer> saved;
  for (size_t i = 0; i < sources.size(); ++i) {
    TensorView& source = sources[i];
    unchanged[i] = source.data == state[i].data && source.shape == state[i].shape;
    const auto is_source = [&](const TensorView& slot) {
      return overlap({source.bytes(), source.byte_size()}, {slot.bytes(), slot.byte_size()});
    };
    if (unchanged[i]) continue;
    checkpoint(static_cast<double>(state.size()));
    if (std::ranges::none_of(state, is_source)) continue;
    source.data = saved.emplace_back(source.byte_size()).data();
    copy_elements(values[i], source);
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!unchanged[i]) copy_elements(sources[i], host.allocate_output(i, sources[i].shape));
  }
}

void check_handle(const Operands& operands) {
  require(operands.in(0).dtype() == DType::resource, "a variable's handle cannot be {}",
          operands.in(0).dtype());
}

std::any& variable(const Operands& operands, Host& host) {
  const TensorView& handle = operands.in(0);
  require(handle.element_count() == 1, "a variable's handle has shape {}", handle.shape);
  return host.state(handle.as<const int32_t>()[0]);
}

}  // namespace

void While::check(const Operands& operands) const {
  require_counts(operands, operands.inputs.size(), 0, operands.inputs.size());
  require(same_dtypes(operands.inputs, operands.outputs), "its inputs and outputs differ in type");
}

void While::check_subgraphs(std::span<const TensorView> values, const Graph& condition,
                            const Graph& body) {
  require(same_dtypes(values, condition.views(condition.inputs)) &&
              same_dtypes(values, body.views(body.inputs)),
          "the condition and the body must take the types of the loop's {} values", values.size());
  require(same_dtypes(values, body.views(body.outputs)),
          "the body must give the types of the loop's {} values", values.size());
  require(condition.outputs.size() == 1 &&
              condition.values[condition.outputs[0]].type.dtype == DType::boolean,
          "the condition must give one boolean");
}

void While::evaluate(const Operands& operands, Host& host) const {
  for (size_t i = 0; i < operands.inputs.size(); ++i) {
    copy_elements(operands.in(i), host.allocate_output(i, operands.in(i).shape));
  }
  while (holds(host.call(condition, operands.outputs))) {
    advance(host.call(body, operands.outputs), operands.outputs, host);
  }
}

void CallOnce::check(const Operands& operands) const { require_counts(operands, 0, 0, 0); }

void CallOnce::evaluate(const Operands& /*operands*/, Host& host) const {
  if (host.state(slot).has_value()) return;
  host.call(subgraph, {});
  host.state(slot) = true;
}

void ReadVariable::check(const Operands& operands) const {
  require_counts(operands, 1);
  check_handle(operands);
}

void ReadVariable::evaluate(const Operands& operands, Host& host) const {
  const auto* held = std::any_cast<Tensor>(&variable(operands, host));
  if (held == nullptr) fail(ErrorKind::invalid_model, "a variable is read before it is assigned");
  const TensorView& value = held->view();
  require(value.dtype() == operands.out().dtype(), "a variable that holds {} is read as {}",
          value.dtype(), operands.out().dtype());
  const TensorView& output = host.allocate_output(0, value.shape);
  copy_elements(value, output);
  if (value.dtype() != DType::string) return;
  // The next assignment frees the variable's own text.
  for (std::string_view& text : output.as<std::string_view>()) text = host.keep(text);
}

void AssignVariable::check(const Operands& operands) const {
  require_counts(operands, 2, 0, 0);
  check_handle(operands);
}

void AssignVariable::evaluate(const Operands& operands, Host& host) const {
  const TensorView& value = operands.in(1);
  std::any& slot = variable(operands, host);
  const auto* held = std::any_cast<Tensor>(&slot);
  if (held != nullptr && held->view().dtype() == value.dtype() &&
      held->view().shape == value.shape && value.dtype() != DType::string) {
    copy_elements(value, held->view());
  } else {
    slot = Tensor(value);
  }
}

}  // namespace veery::ops
