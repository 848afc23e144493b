#include "ops/state.h"

#include "graph/buffer.h"
#include "ops/checks.h"
#include "ops/elements.h"

namespace veery::ops {
namespace {

constexpr int64_t kSlackValues = Buffer::kSlack / sizeof(float);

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
  auto* held = std::any_cast<std::vector<float>>(&any);
  if (held == nullptr || std::ssize(*held) != count + kSlackValues) {
    held = &any.emplace<std::vector<float>>(count + kSlackValues);
  }
  return {held->data(), static_cast<size_t>(count)};
}

void ReadState::check(const Operands& operands) const {
  require_counts(operands, 0);
  require_types(operands, is_number(operands.out()));
}

void ReadState::evaluate(const Operands& operands, Host& host) const {
  Shape actual = shape;
  if (const auto* held = std::any_cast<std::vector<float>>(&host.state(state.slot))) {
    const int64_t count = std::ssize(*held) - kSlackValues;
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
