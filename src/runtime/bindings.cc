#include "runtime/bindings.h"

#include <algorithm>
#include <cstring>

#include "graph/fail.h"
#include "graph/overlap.h"
#include "runtime/address_sanitizer.h"

namespace veery {
namespace {

// Memory is protected in pages of at least this size, so the rest of one can be read. To
// AddressSanitizer that would be a fault.
constexpr uintptr_t kPage = kAddressSanitizer ? 1 : 4096;

constexpr const char* kNoSlack = "the 64 bytes after it may not be readable";

std::span<std::byte> part_with_slack(std::span<std::byte> memory, size_t capacity) {
  if (memory.empty()) return {};
  const uintptr_t end = reinterpret_cast<uintptr_t>(memory.data()) + capacity;
  const size_t readable = capacity + (kPage - end % kPage) % kPage;
  return memory.first(std::min(memory.size(), readable - std::min(readable, Buffer::kSlack)));
}

}  // namespace

const char* Bindings::common_obstacle(const Binding& binding) const {
  const Schedule& schedule = frame_.schedule();
  const size_t alignment =
      std::min(size_of(schedule.graph.values[binding.value].type.dtype), sizeof(int64_t));
  if (!allows_import_) return "import is off";
  if (schedule.roles[binding.value].padded) return "its backend needs padding";
  if (reinterpret_cast<uintptr_t>(binding.memory.data()) % alignment != 0)
    return "it is not aligned to its elements";
  if (frame_.overlaps_own_memory(binding.memory)) return "it is the session's memory";
  return nullptr;
}

const char* Bindings::input_obstacle(const Binding& input) const {
  // Else a copy to another output might overwrite it before it is itself copied out.
  if (std::ranges::count(frame_.schedule().graph.outputs, input.value) > 0)
    return "it is also an output";
  if (const char* obstacle = common_obstacle(input)) return obstacle;
  return input.with_slack.size() < input.memory.size() ? kNoSlack : nullptr;
}

const char* Bindings::output_obstacle(const Binding& output) const {
  const Schedule& schedule = frame_.schedule();
  if (schedule.graph.is_constant(output.value)) return "it is a constant";
  if (std::ranges::count(schedule.graph.inputs, output.value) > 0) return "it is also an input";
  if (schedule.roles[output.value].sized_by_data) return "its size depends on data";
  const auto shares_memory = [&](const Binding& other) {
    return &other != &output && overlap(other.memory, output.memory);
  };
  if (std::ranges::any_of(inputs_, shares_memory) || std::ranges::any_of(outputs_, shares_memory)) {
    return "it overlaps other bound memory";
  }
  return common_obstacle(output);
}

void Bindings::bind_input(ValueId value, size_t position, const TensorView& tensor,
                          size_t capacity) {
  const std::span memory(tensor.bytes(), tensor.byte_size());
  Binding input{value, position, memory, part_with_slack(memory, capacity)};
  input.why_copied = input_obstacle(input);
  if (inputs_.size() == inputs_.capacity())
    inputs_.reserve(2 * inputs_.size() + 1);  // Not after the loan.
  frame_.lend(value, input.why_copied == nullptr ? memory : std::span<std::byte>(), tensor.shape);
  std::erase_if(inputs_, [&](const Binding& old) { return old.value == value; });
  inputs_.push_back(input);
  outputs_are_settled_ = false;
}

void Bindings::bind_output(ValueId value, size_t position, std::span<std::byte> memory) {
  const auto old = std::ranges::find_if(outputs_, [&](const Binding& binding) {
    return binding.value == value && binding.position == position;
  });
  if (old != outputs_.end()) {
    take_back(*old);
    outputs_.erase(old);
  }
  outputs_.push_back(
      {value, position, memory, part_with_slack(memory, memory.size()), "unsettled"});
  outputs_are_settled_ = false;
}

void Bindings::take_back(const Binding& binding) {
  if (binding.why_copied == nullptr)
    frame_.lend(binding.value, {}, frame_.tensor(binding.value).shape);
}

void Bindings::unbind_input(ValueId value) {
  const auto input = std::ranges::find(inputs_, value, &Binding::value);
  if (input == inputs_.end()) return;
  take_back(*input);
  inputs_.erase(input);
  outputs_are_settled_ = false;
}

void Bindings::unbind_all() {
  for (std::vector<Binding>* bindings : {&inputs_, &outputs_}) {
    for (const Binding& binding : *bindings) {
      if (binding.why_copied == nullptr) frame_.end_loan(binding.value);
    }
    bindings->clear();
  }
}

std::optional<void*> Bindings::input_memory(ValueId value) const {
  const auto input = std::ranges::find(inputs_, value, &Binding::value);
  if (input == inputs_.end()) return std::nullopt;
  return input->memory.data();
}

// Whether an output can be written in place depends on all the other bindings.
void Bindings::settle_outputs() {
  for (auto output = outputs_.begin(); output != outputs_.end(); ++output) {
    const bool repeats = std::ranges::find(outputs_, output->value, &Binding::value) != output;
    const char* obstacle = repeats ? "another output is the same tensor" : output_obstacle(*output);
    if (obstacle != nullptr) {
      take_back(*output);
    } else {
      frame_.lend(output->value, output->with_slack, frame_.tensor(output->value).shape);
    }
    output->why_copied = obstacle;
  }
  outputs_are_settled_ = true;
}

void Bindings::transfer(const char* role, size_t position, const char* why_copied, void* to,
                        std::span<const std::byte> from, Profiler* profiler) const {
  if (from.empty()) return;
  const bool in_place = why_copied == nullptr;
  const auto copy = [&] { std::memmove(to, from.data(), from.size()); };
  if (profiler == nullptr) return in_place ? void() : copy();
  const Graph& graph = frame_.schedule().graph;
  const StepInfo info{.kernel = in_place
                                    ? fmt::format("import {} {}", role, position)
                                    : fmt::format("copy {} {}: {}", role, position, why_copied),
                      .transfer = in_place ? Transfer::import : Transfer::copy,
                      .backend = "caller"};
  if (in_place) {
    profiler->record(graph, info, 0);
  } else {
    profiler->measure(graph, info, copy);
  }
}

void Bindings::before_run(Profiler* profiler) {
  if (!outputs_are_settled_) settle_outputs();
  for (const Binding& input : inputs_) {
    transfer("input", input.position, input.why_copied, frame_.tensor(input.value).data,
             input.memory, profiler);
  }
}

void Bindings::after_run(Profiler* profiler) {
  const Binding* too_small = nullptr;
  for (const Binding& output : outputs_) {
    const TensorView result = frame_.tensor(output.value);
    if (result.byte_size() > output.memory.size()) {
      if (too_small == nullptr) too_small = &output;
      continue;
    }
    const bool outgrew = output.why_copied == nullptr && result.data != output.memory.data();
    transfer("output", output.position, outgrew ? kNoSlack : output.why_copied,
             output.memory.data(), {result.bytes(), result.byte_size()}, profiler);
  }
  if (too_small == nullptr) return;
  const TensorView result = frame_.tensor(too_small->value);
  fail(ErrorKind::output_too_small, "output {} of shape {} needs {} bytes, but its memory has {}",
       too_small->position, result.shape, result.byte_size(), too_small->memory.size());
}

}  // namespace veery
