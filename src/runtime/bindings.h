// The caller's own memory as the inputs and outputs of an entry. Steps use it in place where that
// is safe; otherwise each run copies it in or out.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/frame.h"
#include "runtime/profiler.h"

namespace veery {

class Bindings {
 public:
  Bindings(Frame& frame, bool allows_import) : frame_(frame), allows_import_(allows_import) {}

  // `position` is for messages. `capacity` bytes are readable, and hold at least the tensor.
  void bind_input(ValueId value, size_t position, const TensorView& tensor, size_t capacity);
  void bind_output(ValueId value, size_t position, std::span<std::byte> memory);
  void unbind_input(ValueId value);
  void unbind_all();
  // Nothing unless the input is bound.
  std::optional<void*> input_memory(ValueId value) const;

  void before_run(Profiler* profiler);
  void after_run(Profiler* profiler);

 private:
  struct Binding {
    ValueId value;
    size_t position;
    std::span<std::byte> memory;
    std::span<std::byte> with_slack;   // The start of it that has a Buffer's slack after it.
    const char* why_copied = nullptr;  // Null while the frame has it on loan.
  };

  const char* common_obstacle(const Binding& binding) const;
  const char* input_obstacle(const Binding& input) const;
  const char* output_obstacle(const Binding& output) const;
  void take_back(const Binding& binding);
  void settle_outputs();
  void transfer(const char* role, size_t position, const char* why_copied, void* to,
                std::span<const std::byte> from, Profiler* profiler) const;

  Frame& frame_;
  bool allows_import_;
  std::vector<Binding> inputs_;
  std::vector<Binding> outputs_;
  bool outputs_are_settled_ = true;
};

}  // namespace veery
