// Workers that spin between the steps of a run, so that handing out a step costs a few cache
// misses, and that sleep soon after it ends. The caller works too, and takes over the tasks of any
// worker that is asleep, slow or (in a forked child) gone.
#pragma once

#include <cstdint>
#include <memory>

namespace veery {

class ThreadPool {
 public:
  explicit ThreadPool(int threads);  // The workers start when they are first needed.
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // Calls task(index, thread) for each index below `count`, and waits. Tasks must not throw. Each
  // thread starts on the same share of the indices every time, which keeps data in its cache.
  template <class Task>
  void run(int count, const Task& task) {
    if (count == 1 || threads_ == 1) {
      for (int index = 0; index < count; ++index) task(index, 0);
      return;
    }
    distribute(count, &task, [](const void* erased, int index, int thread) {
      (*static_cast<const Task*>(erased))(index, thread);
    });
  }

 private:
  using Call = void (*)(const void* task, int index, int thread);
  class Team;

  void distribute(int count, const void* task, Call call);
  void abandon_team_after_fork();

  int threads_;
  std::unique_ptr<Team> team_;
};

}  // namespace veery
