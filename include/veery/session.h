// The memory and state of one user of a program. Cheap to make; one thread at a time.
#pragma once

#include <memory>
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

  // An input's memory, to write into. It keeps its address and contents until a resize.
  TensorView input(size_t position);
  // A change of shape zeroes the input. Variables keep their values.
  void resize_input(size_t position, const Shape& shape);
  // Resizes the input to the value's shape and copies it. The element types must be equal.
  void set_input(size_t position, const TensorView& value);

  // Checks the input shapes and reserves memory, which run() otherwise does. Afterwards outputs
  // have their shapes, except those that depend on data.
  void prepare();
  void run();
  // Runs once, timing each step.
  std::vector<StepProfile> profile();

  // Valid until the next resize, prepare() or run().
  TensorView output(size_t position);
  // An input, output or constant by its index in the subgraph, or any computed tensor after a run
  // with Options::keep_all_tensors. A constant must not be written to.
  TensorView tensor(int index);

  // Returns variables and all other state to what a new session has.
  void reset_state();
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
