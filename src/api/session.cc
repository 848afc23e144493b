#include "veery/session.h"

#include <cstring>

#include "graph/fail.h"
#include "graph/types.h"
#include "ops/state.h"
#include "runtime/executor.h"

namespace veery {
namespace {

const TensorInfo& at(const std::vector<TensorInfo>& tensors, size_t position, const char* role) {
  if (position >= tensors.size()) {
    fail(ErrorKind::invalid_argument, "there is no {} {}: the model has {}", role, position,
         tensors.size());
  }
  return tensors[position];
}

void check_input_shape(const TensorInfo& declared, const Shape& shape) {
  if (std::ranges::any_of(shape, [](int64_t dim) { return dim < 0; })) {
    fail(ErrorKind::invalid_argument, "input '{}' cannot have shape {}", declared.name, shape);
  }
}

void check_input_type(const TensorInfo& declared, const TensorView& value) {
  if (value.dtype() != declared.type.dtype) {
    fail(ErrorKind::invalid_argument, "input '{}' must be {}, not {}", declared.name,
         declared.type.dtype, value.dtype());
  }
}

void check_bindable(const TensorInfo& declared, const char* role, const void* data, size_t size) {
  if (declared.type.dtype == DType::string) {
    fail(ErrorKind::invalid_argument, "{} '{}' holds strings, and cannot be bound", role,
         declared.name);
  }
  if (data == nullptr && size > 0) {
    fail(ErrorKind::invalid_argument, "{} '{}' cannot be bound to a null address", role,
         declared.name);
  }
}

// A node that rejects its shapes after a resize is the caller's mistake, not the model's.
template <class Action>
void blaming_resized_inputs(Session& session, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    for (size_t i = 0; error.kind() == ErrorKind::invalid_model && i < session.inputs().size();
         ++i) {
      const TensorInfo& declared = session.inputs()[i];
      const Shape given = session.tensor(declared.index).shape;
      if (given == declared.shape) continue;
      fail(ErrorKind::invalid_argument, "input '{}' has shape {} where the model has {}: {}",
           declared.name, given, declared.shape, error.what());
    }
    throw;
  }
}

}  // namespace

Session::Session(const Program& program)
    : Session(program, make_shared_across_forks<Executor>(program.executable_),
              program.model().main_) {}

Session::Session(Program program, std::shared_ptr<Executor> executor,
                 std::shared_ptr<const Signature> entry)
    : program_(std::move(program)), executor_(std::move(executor)), entry_(std::move(entry)) {}

Session Session::signature(std::string_view key) const {
  std::string keys;
  for (const Signature& signature : program_.model().signatures()) {
    if (signature.key == key) return {program_, executor_, std::make_shared<Signature>(signature)};
    keys += fmt::format("{}'{}'", keys.empty() ? "" : ", ", signature.key);
  }
  fail(ErrorKind::invalid_argument, "there is no signature '{}': the model has {}", key,
       keys.empty() ? "none" : keys);
}

TensorView Session::input(size_t position) {
  note_input_changed(position);
  return tensor(inputs()[position].index);
}

TensorView Session::output(size_t position) {
  return executor_->entry(entry_->subgraph).tensor(at(outputs(), position, "output").index);
}

TensorView Session::tensor(int index) {
  return executor_->intermediates(entry_->subgraph).read(*program_.model().module_, index);
}

std::optional<TensorView> Session::held_tensor(int index) {
  return executor_->intermediates(entry_->subgraph).held(index);
}

bool Session::keep(int index) {
  return executor_->intermediates(entry_->subgraph).keep(*program_.model().module_, index);
}

std::optional<Shape> Session::shape(int index) {
  if (const auto planned = executor_->entry(entry_->subgraph).shape(index)) return planned;
  const std::optional<TensorView> held = held_tensor(index);
  return held ? std::optional(held->shape) : std::nullopt;
}

void Session::note_input_changed(size_t position) {
  executor_->intermediates(entry_->subgraph).note_changed(at(inputs(), position, "input").index);
}

void Session::note_input_exposed(size_t position) {
  executor_->intermediates(entry_->subgraph).note_exposed(at(inputs(), position, "input").index);
}

void Session::resize_input(size_t position, const Shape& shape) {
  const TensorInfo& declared = at(inputs(), position, "input");
  Frame& frame = executor_->entry(entry_->subgraph);
  if (shape == frame.tensor(declared.index).shape) return;
  check_input_shape(declared, shape);
  check_shape(shape);
  executor_->intermediates(entry_->subgraph).forget_run();
  executor_->bindings(entry_->subgraph).unbind_input(declared.index);
  frame.resize_input(declared.index, shape);
}

void Session::set_input(size_t position, const TensorView& value) {
  const TensorInfo& declared = at(inputs(), position, "input");
  check_input_type(declared, value);
  resize_input(position, value.shape);
  executor_->bindings(entry_->subgraph).unbind_input(declared.index);
  const TensorView own = input(position);
  if (value.dtype() == DType::string) {
    executor_->set_strings(entry_->subgraph, declared.index, value);
  } else if (value.element_count() > 0) {
    std::memmove(own.data, value.data, value.byte_size());
  }
}

void Session::bind_input(size_t position, const TensorView& value, size_t capacity) {
  const TensorInfo& declared = at(inputs(), position, "input");
  check_input_type(declared, value);
  check_input_shape(declared, value.shape);
  check_shape(value.shape);
  const size_t size = value.byte_size();
  check_bindable(declared, "input", value.data, size);
  if (capacity != 0 && capacity < size) {
    fail(ErrorKind::invalid_argument,
         "input '{}' of shape {} needs {} bytes, but its memory has {}", declared.name, value.shape,
         size, capacity);
  }
  if (value.shape != tensor(declared.index).shape)
    executor_->intermediates(entry_->subgraph).forget_run();
  note_input_changed(position);
  executor_->bindings(entry_->subgraph)
      .bind_input(declared.index, position, value, std::max(capacity, size));
}

void Session::bind_output(size_t position, std::span<std::byte> memory) {
  const TensorInfo& declared = at(outputs(), position, "output");
  check_bindable(declared, "output", memory.data(), memory.size());
  executor_->bindings(entry_->subgraph).bind_output(declared.index, position, memory);
}

void Session::unbind() {
  Bindings& bindings = executor_->bindings(entry_->subgraph);
  for (size_t i = 0; i < inputs().size(); ++i) {
    if (bindings.input_memory(inputs()[i].index)) note_input_changed(i);
  }
  bindings.unbind_all();
}

void Session::prepare() {
  const Executor::Working working(*executor_);
  blaming_resized_inputs(*this, [&] { executor_->entry(entry_->subgraph).prepare(); });
}

void Session::run() {
  blaming_resized_inputs(*this, [&] { executor_->run(entry_->subgraph, nullptr); });
}

std::vector<StepProfile> Session::profile() {
  Profiler profiler;
  blaming_resized_inputs(*this, [&] { executor_->run(entry_->subgraph, &profiler); });
  return profiler.result();
}

void Session::cancel() const { executor_->interruption().cancel(); }

void Session::set_loop_timeout(std::optional<std::chrono::nanoseconds> timeout) {
  if (timeout && timeout->count() < 0) {
    fail(ErrorKind::invalid_argument, "the loop timeout cannot be negative");
  }
  executor_->interruption().set_loop_timeout(timeout);
}

void Session::set_watcher(std::function<void()> watcher) {
  executor_->set_watcher(std::move(watcher));
}

void Session::reset_variable_tensors() {
  // Before the passes, a node reads or writes each of them, even if no result depends on it.
  for (const Graph& graph : program_.model().module_->graphs) {
    for (const Node& node : graph.nodes) {
      if (const auto* read = node.op.as<ops::ReadState>()) executor_->reset_state(read->state.slot);
      if (const auto* write = node.op.as<ops::WriteState>())
        executor_->reset_state(write->state.slot);
    }
  }
}

void Session::reset_state() { executor_->reset_state(); }

size_t Session::memory_bytes() const { return executor_->memory_bytes(); }

}  // namespace veery
