// Everything mutable in a session: its frames, arena, threads and variables.
#pragma once

#include <any>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/bindings.h"
#include "runtime/executable.h"
#include "runtime/frame.h"
#include "runtime/intermediates.h"
#include "runtime/interruption.h"
#include "runtime/profiler.h"
#include "runtime/thread_pool.h"

namespace veery {

class Executor {
 public:
  explicit Executor(std::shared_ptr<const Executable> executable);

  // The frame through which a user runs a graph.
  Frame& entry(int graph) { return parts(graph).frame; }
  Bindings& bindings(int graph) { return parts(graph).bindings; }
  Intermediates& intermediates(int graph) { return parts(graph).intermediates; }
  Interruption& interruption() { return interruption_; }
  void run(int graph, Profiler* profiler);
  // Runs a part of an entry's graph, after that entry's run. Nothing if it asks for any state,
  // which it is then denied.
  std::optional<std::span<const TensorView>> run_without_state(
      int graph, Frame& excerpt, std::span<const TensorView> arguments);
  // Copies `strings` into an input of that shape, with text of its own.
  void set_strings(int graph, ValueId input, const TensorView& strings);
  void reset_state();
  void reset_state(int slot) { state_[slot].reset(); }
  size_t memory_bytes() const;

  // For frames.
  const Executable& executable() const { return *executable_; }
  Frame& callee(int graph);
  Buffer& arena() { return arena_; }
  ThreadPool& threads() { return threads_; }
  Profiler* profiler() const { return profiler_; }
  std::any& state(int64_t slot);
  std::string_view keep(std::string_view text);

 private:
  struct Entry {
    Entry(Executor& executor, const Schedule& schedule)
        : frame(executor, schedule),
          bindings(frame, executor.executable().allows_import()),
          intermediates(executor, frame, bindings) {}
    Frame frame;
    Bindings bindings;
    Intermediates intermediates;
  };
  // Text that the tensors of one entry point to.
  struct Text {
    std::map<ValueId, Tensor> inputs;
    std::vector<Tensor> replaced_inputs;  // Outputs may point into them until the next run.
    std::deque<std::string> computed;
  };

  Entry& parts(int graph);

  std::shared_ptr<const Executable> executable_;
  std::vector<std::unique_ptr<Entry>> entries_;
  std::vector<std::unique_ptr<Frame>> callees_;
  std::vector<std::any> state_;
  std::map<int, Text> texts_;
  Buffer arena_;
  ThreadPool threads_;
  Profiler* profiler_ = nullptr;
  int running_graph_ = 0;
  bool denies_state_ = false;
  Interruption interruption_;
};

}  // namespace veery
