#include "runtime/executor.h"

#include "graph/fail.h"

namespace veery {
namespace {

struct StateDenied {};

// Gives a variable a value until the end of a scope.
template <class T>
class Setting {
 public:
  Setting(T& variable, T value) : variable_(variable), before_(std::exchange(variable, value)) {}
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

}  // namespace

Executor::Executor(std::shared_ptr<const Executable> executable)
    : executable_(std::move(executable)),
      budget_(std::make_shared<MemoryBudget>(executable_->budget())),
      entries_(executable_->schedules().size()),
      callees_(executable_->schedules().size()),
      state_(executable_->state_count()),
      threads_(executable_->threads()),
      interruption_(executable_->limits().operations, executable_->limits().loop_rounds) {}

Executor::Entry& Executor::parts(int graph) {
  if (!entries_[graph]) {
    const MemoryBudget::Scope charging(budget_);
    auto entry = std::make_unique<Entry>(*this, executable_->schedules()[graph]);
    entry->frame.allocate_interface();
    entries_[graph] = std::move(entry);
  }
  return *entries_[graph];
}

Frame& Executor::callee(int graph) {
  std::unique_ptr<Frame>& frame = callees_[graph];
  if (!frame) frame = std::make_unique<Frame>(*this, executable_->schedules()[graph]);
  return *frame;
}

void Executor::set_watcher(std::function<void()> watcher) {
  if (!watcher) return interruption_.set_watcher(nullptr);
  interruption_.set_watcher([this, watcher = std::move(watcher)] {
    const FloatMode callers(callers_mode_);
    watcher();
  });
}

void Executor::run(int graph, Profiler* profiler) {
  const Working working(*this);
  auto& [frame, bindings, intermediates] = parts(graph);
  const Setting profiling(profiler_, profiler);
  intermediates.before_run();
  running_graph_ = graph;
  if (const auto text = texts_.find(graph); text != texts_.end()) {
    text->second.replaced_inputs.clear();
    text->second.computed.clear();
    text->second.charge = {};
  }
  try {
    bindings.before_run(profiler);
    frame.run();
    intermediates.after_run();
  } catch (...) {
    frame.clear_computed_strings();
    throw;
  }
  bindings.after_run(profiler);
}

std::optional<std::span<const TensorView>> Executor::run_without_state(
    int graph, Frame& excerpt, std::span<const TensorView> arguments) {
  running_graph_ = graph;
  const Setting denying(denies_state_, true);
  try {
    return excerpt.run_with(arguments);
  } catch (const StateDenied&) {
    return std::nullopt;
  }
}

void Executor::set_strings(int graph, ValueId input, const TensorView& strings) {
  const Tensor copy(strings);
  Text& text = texts_[graph];
  if (const auto [held, is_new] = text.inputs.try_emplace(input, copy); !is_new) {
    text.replaced_inputs.push_back(held->second);
    held->second = copy;
  }
  std::ranges::copy(copy.view().as<std::string_view>(),
                    entry(graph).tensor(input).as<std::string_view>().begin());
}

void Executor::reset_state() {
  for (std::any& slot : state_) slot.reset();
}

size_t Executor::memory_bytes() const {
  size_t bytes = arena_.size();
  for (const auto& entry : entries_) {
    if (entry) bytes += entry->frame.memory_bytes() + entry->intermediates.memory_bytes();
  }
  for (const auto& frame : callees_) bytes += frame ? frame->memory_bytes() : 0;
  return bytes;
}

std::any& Executor::state(int64_t slot) {
  if (denies_state_) throw StateDenied{};
  require(slot >= 0 && slot < std::ssize(state_), "resource {} does not exist", slot);
  return state_[slot];
}

std::string_view Executor::keep(std::string_view text) {
  Text& kept = texts_[running_graph_];
  kept.charge.add(sizeof(std::string) + text.size());
  return kept.computed.emplace_back(text);
}

}  // namespace veery
