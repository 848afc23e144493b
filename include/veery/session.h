// The memory and state of one user of a program. Cheap to make; one thread at a time.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "veery/profile.h"
#include "veery/program.h"
#include "veery/tensor.h"

namespace veery {
class Executor;
}

#pragma GCC visibility push(default)
namespace veery {

class Session {
 public:
  explicit Session(const Program& program);
  Session(Session&&) = default;
  Session& operator=(Session&&) = default;
  ~Session() = default;

  // A session for one of the model's signatures. It shares this one's variables and threads, so
  // the two must not run at the same time.
  Session signature(std::string_view key) const;

  const std::vector<TensorInfo>& inputs() const { return entry_->inputs; }
  const std::vector<TensorInfo>& outputs() const { return entry_->outputs; }

  // An input's memory, to write into. It keeps its address and contents until a resize. Asking
  // for it counts as changing it; held_tensor() does not.
  TensorView input(size_t position);
  // A change of shape zeroes the input. Variables keep their values.
  void resize_input(size_t position, const Shape& shape);
  // Resizes the input to the value's shape and copies it. The element types must be equal.
  void set_input(size_t position, const TensorView& value);

  // Each run reads the input from the caller's memory, which it never writes, and which must last
  // until the binding ends: by another binding, unbind(), set_input() or a change of shape. The
  // input takes the value's shape. `capacity` counts the bytes that can be read at `value.data`, if
  // more than the value's own. Kernels may read 64 bytes past a tensor, so it is copied unless
  // those lie within the capacity or in the same page. The profile says which happened, and why.
  void bind_input(size_t position, const TensorView& value, size_t capacity = 0);
  // Each run leaves the output at the start of `memory`, likewise, and writes no other byte of it.
  // If it does not fit, run() ends with ErrorKind::output_too_small, and output() has it.
  void bind_output(size_t position, std::span<std::byte> memory);
  // Ends all bindings. What those inputs and outputs then hold is unspecified.
  void unbind();

  // Checks the input shapes and reserves memory, which run() otherwise does. Afterwards outputs
  // have their shapes, except those that depend on data.
  void prepare();
  void run();
  // Runs once, timing each step.
  std::vector<StepProfile> profile();

  // Safe from any thread. The run in progress, if any, soon ends with ErrorKind::cancelled.
  // Variables keep what it had assigned.
  void cancel() const;
  // A WHILE loop that lasts longer ends the run with ErrorKind::timed_out. No limit at first. Like
  // cancel(), this applies to the session and its signatures alike.
  void set_loop_timeout(std::optional<std::chrono::nanoseconds> timeout);
  // A long run calls this about ten times a second, on its own thread. What it throws ends the run.
  // It must not use the session.
  void set_watcher(std::function<void()> watcher);

  // Valid until the next resize, prepare() or run().
  TensorView output(size_t position);
  // Any tensor by its index in the subgraph, to read; valid as long as an output. One that the last
  // run did not keep is computed again on the same backends, and later runs keep it. Throws if that
  // could give another answer: it needs state, a random or custom operator, or a changed input.
  TensorView tensor(int index);
  // The same if the session holds the tensor now. It computes nothing, and changes no later run.
  std::optional<TensorView> held_tensor(int index);
  // Asks later runs to keep a tensor, as a read does. False if they cannot: no operator computes
  // it, or nothing uses it and it depends on state.
  bool keep(int index);
  // A tensor's shape after prepare() or a run, where that is known without computing it.
  std::optional<Shape> shape(int index);
  // The session cannot see writes through a view from before the run. These tell tensor() that an
  // input has changed since the last run, or that from now on it may change at any time.
  void note_input_changed(size_t position);
  void note_input_exposed(size_t position);

  // Returns variables and all other state to what a new session has.
  void reset_state();
  // Zeroes only the state of recurrent operators, which a .tflite file calls variable tensors.
  void reset_variable_tensors();
  // What the session holds for inputs, outputs and intermediate tensors.
  size_t memory_bytes() const;

 private:
  Session(Program program, std::shared_ptr<Executor> executor,
          std::shared_ptr<const Signature> entry);

  Program program_;
  std::shared_ptr<Executor> executor_;
  std::shared_ptr<const Signature> entry_;
};

}  // namespace veery
#pragma GCC visibility pop
