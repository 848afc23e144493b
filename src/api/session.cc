#include "veery/session.h"

#include <cstring>

#include "graph/fail.h"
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

// A node that rejects its shapes after a resize is the caller's mistake, not the model's.
template <class Action>
void blaming_resized_inputs(Session& session, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    for (size_t i = 0; error.kind() == ErrorKind::invalid_model && i < session.inputs().size();
         ++i) {
      const TensorInfo& declared = session.inputs()[i];
      const Shape given = session.input(i).shape;
      if (given == declared.shape) continue;
      fail(ErrorKind::invalid_argument, "input '{}' has shape {} where the model has {}: {}",
           declared.name, given, declared.shape, error.what());
    }
    throw;
  }
}

}  // namespace

Session::Session(const Program& program)
    : Session(program, std::make_shared<Executor>(program.executable_), program.model().main_) {}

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

TensorView Session::input(size_t position) { return tensor(at(inputs(), position, "input").index); }

TensorView Session::output(size_t position) {
  return tensor(at(outputs(), position, "output").index);
}

TensorView Session::tensor(int index) { return executor_->entry(entry_->subgraph).tensor(index); }

void Session::resize_input(size_t position, const Shape& shape) {
  const TensorInfo& declared = at(inputs(), position, "input");
  if (std::ranges::any_of(shape, [](int64_t dim) { return dim < 0; })) {
    fail(ErrorKind::invalid_argument, "input '{}' cannot have shape {}", declared.name, shape);
  }
  executor_->entry(entry_->subgraph).resize_input(declared.index, shape);
}

void Session::set_input(size_t position, const TensorView& value) {
  const TensorInfo& declared = at(inputs(), position, "input");
  if (value.dtype() != declared.type.dtype) {
    fail(ErrorKind::invalid_argument, "input '{}' must be {}, not {}", declared.name,
         declared.type.dtype, value.dtype());
  }
  resize_input(position, value.shape);
  if (value.dtype() == DType::string) {
    executor_->set_strings(entry_->subgraph, declared.index, value);
  } else if (value.element_count() > 0) {
    std::memmove(input(position).data, value.data, value.byte_size());
  }
}

void Session::prepare() {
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

void Session::reset_state() { executor_->reset_state(); }

size_t Session::memory_bytes() const { return executor_->memory_bytes(); }

}  // namespace veery
