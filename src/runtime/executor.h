// Everything mutable in a session: its frames, arena, threads and variables.
#pragma once

#include <any>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "graph/interruption.h"
#include "runtime/bindings.h"
#include "runtime/executable.h"
#include "runtime/flush_denormals.h"
#include "runtime/frame.h"
#include "runtime/intermediates.h"
#include "runtime/profiler.h"
#include "runtime/thread_pool.h"

namespace veery {

class Executor {
 public:
  // Whatever plans or computes for the session does so while one of these lives.
  class Working {
   public:
    explicit Working(Executor& executor)
        : charging_(executor.budget_), run_(executor.interruption_) {
      if (executor.has_lost_device()) executor.executable_->refuse_lost_device();
      executor.callers_mode_ = flush_.outer();
    }

   private:
    MemoryBudget::Scope charging_;
    Interruption::Run run_;
    FlushDenormals flush_;
  };

  explicit Executor(std::shared_ptr<const Executable> executable);

  // The frame through which a user runs a graph.
  Frame& entry(int graph) { return parts(graph).frame; }
  Bindings& bindings(int graph) { return parts(graph).bindings; }
  Intermediates& intermediates(int graph) { return parts(graph).intermediates; }
  Interruption& interruption() { return interruption_; }
  void set_watcher(std::function<void()> watcher);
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
  bool has_lost_device() const { return executable_->has_lost_device(); }

  // For frames.
  const Executable& executable() const { return *executable_; }
  const MemoryBudget::Pointer& budget() const { return budget_; }
  uint64_t callers_mode() const { return callers_mode_; }  // For the caller's own functions.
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
    MemoryCharge charge;  // For `computed`.
  };

  Entry& parts(int graph);

  std::shared_ptr<const Executable> executable_;
  MemoryBudget::Pointer budget_;
  std::vector<std::unique_ptr<Entry>> entries_;
  std::vector<std::unique_ptr<Frame>> callees_;
  std::vector<std::any> state_;
  std::map<int, Text> texts_;
  Buffer arena_;
  ThreadPool threads_;
  Profiler* profiler_ = nullptr;
  int running_graph_ = 0;
  bool denies_state_ = false;
  uint64_t callers_mode_ = FloatMode::kStandard;
  Interruption interruption_;
};

}  // namespace veery
