// Everything mutable in a session: its frames, arena, threads and variables.
#pragma once

#include <any>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/executable.h"
#include "runtime/frame.h"
#include "runtime/profiler.h"
#include "runtime/thread_pool.h"

namespace veery {

class Executor {
 public:
  explicit Executor(std::shared_ptr<const Executable> executable);

  // The frame through which a user runs a graph.
  Frame& entry(int graph);
  void run(int graph, Profiler* profiler);
  // Copies `strings` into an input of that shape, with text of its own.
  void set_strings(int graph, ValueId input, const TensorView& strings);
  void reset_state();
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
  // Text that the tensors of one entry point to.
  struct Text {
    std::map<ValueId, Tensor> inputs;
    std::vector<Tensor> replaced_inputs;  // Outputs may point into them until the next run.
    std::deque<std::string> computed;
  };

  std::shared_ptr<const Executable> executable_;
  std::vector<std::unique_ptr<Frame>> entries_;
  std::vector<std::unique_ptr<Frame>> callees_;
  std::vector<std::any> state_;
  std::map<int, Text> texts_;
  Buffer arena_;
  ThreadPool threads_;
  Profiler* profiler_ = nullptr;
  int running_graph_ = 0;
};

}  // namespace veery
