#include "runtime/executor.h"

#include "graph/fail.h"
#include "runtime/flush_denormals.h"

namespace veery {

Executor::Executor(std::shared_ptr<const Executable> executable)
    : executable_(std::move(executable)),
      entries_(executable_->schedules().size()),
      callees_(executable_->schedules().size()),
      state_(executable_->state_count()),
      threads_(executable_->threads()) {}

Frame& Executor::entry(int graph) {
  if (!entries_[graph]) {
    auto frame = std::make_unique<Frame>(*this, executable_->schedules()[graph]);
    frame->allocate_interface();
    entries_[graph] = std::move(frame);
  }
  return *entries_[graph];
}

Frame& Executor::callee(int graph) {
  std::unique_ptr<Frame>& frame = callees_[graph];
  if (!frame) frame = std::make_unique<Frame>(*this, executable_->schedules()[graph]);
  return *frame;
}

void Executor::run(int graph, Profiler* profiler) {
  Frame& frame = entry(graph);
  profiler_ = profiler;
  running_graph_ = graph;
  if (const auto text = texts_.find(graph); text != texts_.end()) {
    text->second.replaced_inputs.clear();
    text->second.computed.clear();
  }
  const FlushDenormals flush;
  try {
    frame.run();
  } catch (...) {
    frame.clear_computed_strings();
    throw;
  }
}

void Executor::set_strings(int graph, ValueId input, const TensorView& strings) {
  const Tensor copy(strings);
  Text& text = texts_[graph];
  if (const auto [held, is_new] = text.inputs.try_emplace(input, copy); !is_new) {
    text.replaced_inputs.push_back(std::exchange(held->second, copy));
  }
  std::ranges::copy(copy.view().as<std::string_view>(),
                    entry(graph).tensor(input).as<std::string_view>().begin());
}

void Executor::reset_state() {
  for (std::any& slot : state_) slot.reset();
}

size_t Executor::memory_bytes() const {
  size_t bytes = arena_.size();
  for (const auto* frames : {&entries_, &callees_}) {
    for (const auto& frame : *frames) bytes += frame ? frame->memory_bytes() : 0;
  }
  return bytes;
}

std::any& Executor::state(int64_t slot) {
  require(slot >= 0 && slot < std::ssize(state_), "resource {} does not exist", slot);
  return state_[slot];
}

std::string_view Executor::keep(std::string_view text) {
  return texts_[running_graph_].computed.emplace_back(text);
}

}  // namespace veery
