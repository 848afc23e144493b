#include "ops/state.h"

#include "graph/buffer.h"
#include "ops/checks.h"
#include "ops/elements.h"

namespace veery::ops {
namespace {

using Held = std::shared_ptr<Buffer>;  // A std::any must be able to copy it.

// Calls visit(index in the tensor, held value) for each of `count` elements.
template <class Visit>
void for_each_value(const State& state, Host& host, int64_t count, const Visit& visit) {
  const int64_t block = state.rows * state.columns;
  require(block > 0 && count % block == 0, "a state of {} elements is not in blocks of {}", count,
          block);
  const std::span<float> values = state.values(host, count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t inner = i % block;
    visit(i, values[i - inner + inner % state.columns * state.rows + inner / state.columns]);
  }
}

}  // namespace

std::span<float> State::values(Host& host, int64_t count) const {
  std::any& any = host.state(slot);
  const size_t bytes = count * sizeof(float);
  const Held* held = std::any_cast<Held>(&any);
  if (held == nullptr || (*held)->size() != bytes) {
    held = &any.emplace<Held>(std::make_shared<Buffer>(Buffer::zeroed(bytes)));
  }
  return {(*held)->as<float>(), static_cast<size_t>(count)};
}

void ReadState::check(const Operands& operands) const {
  require_counts(operands, 0);
  require_types(operands, is_number(operands.out()));
}

void ReadState::evaluate(const Operands& operands, Host& host) const {
  Shape actual = shape;
  if (const auto* held = std::any_cast<Held>(&host.state(state.slot))) {
    const auto count = static_cast<int64_t>((*held)->size() / sizeof(float));
    const int64_t row = shape.product(1, shape.rank());
    if (shape.rank() > 0 && row > 0) actual[0] = count / row;
    if (actual.element_count() != count) actual = {count};
  }
  host.allocate_output(0, actual);
  const Elements output(operands.out());
  for_each_value(state, host, actual.element_count(),
                 [&](int64_t index, float value) { output.set_real(index, value); });
}

void WriteState::check(const Operands& operands) const {
  require_counts(operands, 1, 0, 0);
  require_types(operands, is_number(operands.in(0)));
}

void WriteState::evaluate(const Operands& operands, Host& host) const {
  const Elements input(operands.in(0));
  for_each_value(state, host, operands.in(0).element_count(), [&](int64_t index, float& value) {
    value = static_cast<float>(input.real(index));
  });
}

}  // namespace veery::ops
