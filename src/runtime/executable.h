// A module compiled for backends: a schedule per graph.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "graph/forks.h"
#include "runtime/backend_choice.h"
#include "runtime/schedule.h"
#include "runtime/settled_limits.h"

namespace veery {

class Executable {
 public:
  // The backends are as for BackendChoice.
  Executable(const Module& source, Backends preferred, const Options& options,
             Backends others = {});

  const std::deque<Schedule>& schedules() const { return schedules_; }
  const SettledLimits& limits() const { return limits_; }
  const MemoryBudget::Pointer& budget() const { return budget_; }
  int state_count() const { return state_count_; }
  int threads() const { return threads_; }
  bool allows_import() const { return choice_.allows_import(); }
  bool keeps_all_tensors() const { return keeps_all_tensors_; }
  const std::string& keep_all_tensors_name() const { return keep_all_tensors_name_; }

  // In a child of fork, with a backend that does not survive that. Nothing may then be run, nor
  // destroyed.
  bool has_lost_device() const { return device_ != nullptr && forks_ != fork_count(); }
  [[noreturn]] void refuse_lost_device() const;

  // Compiles some nodes of one of the graphs for the same backends. Safe from any thread.
  std::unique_ptr<const Schedule> compile_excerpt(Graph excerpt) const;

 private:
  SettledLimits limits_;
  MemoryBudget::Pointer budget_;
  BackendChoice choice_;
  const Backend* device_ = nullptr;
  int forks_ = fork_count();
  std::deque<Schedule> schedules_;
  int state_count_;
  int threads_;
  bool keeps_all_tensors_;
  std::string keep_all_tensors_name_;
  mutable LongLock compiling_;  // A backend compiles on one thread at a time.
};

// For an Executable or an Executor.
template <class T, class... Arguments>
std::shared_ptr<T> make_shared_across_forks(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [](T* object) {
            if (!object->has_lost_device()) delete object;
          }};
}

// As Program::support.
std::vector<Support> query_support(const Module& source, const BackendChoice& choice,
                                   const Options& options);

}  // namespace veery
