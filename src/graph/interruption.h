// What can end a run early: another thread, the caller's watcher, a loop's timeout, and the limits
// on rounds and operations. Except for cancel() and is_cancelled(), it belongs to the running
// thread.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <optional>

#include "graph/limit.h"

namespace veery {

class Interruption {
 public:
  using Clock = std::chrono::steady_clock;

  // One run. It starts the counts again, and directs this thread's checkpoint() here.
  class Run {
   public:
    explicit Run(Interruption& owner);
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run();

   private:
    Interruption* outer_;
  };

  // While this lives, the time limit of a loop applies, as do those of the loops around it.
  class Loop {
   public:
    Loop(Interruption& owner, bool is_loop);
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;
    ~Loop() { owner_.deadline_ = outer_; }

   private:
    Interruption& owner_;
    Clock::time_point outer_;
  };

  Interruption(Limit operations, Limit loop_rounds)
      : max_operations_(operations), max_rounds_(loop_rounds) {}

  void cancel() { cancelled_.store(true, std::memory_order_relaxed); }
  bool is_cancelled() const { return cancelled_.load(std::memory_order_relaxed); }
  void set_loop_timeout(std::optional<std::chrono::nanoseconds> timeout) {
    loop_timeout_ = timeout;
  }
  void set_watcher(std::function<void()> watcher) { watcher_ = std::move(watcher); }

  // Throws unless the run has room for that many more operations.
  void foresee(double operations) const {
    if (spent_ + operations > static_cast<double>(max_operations_.value)) refuse(operations);
  }
  void spend(double operations) {
    foresee(operations);
    spent_ += operations;
  }
  void count_round();

  // For where nothing may be thrown. If it says so, the next check() throws.
  bool must_stop() {
    if (spent_ > kUnwatchedOperations && watcher_) watch();
    return is_cancelled();
  }
  // Throws if the run must end.
  void check() {
    if (must_stop() || deadline_ != kNever) throw_if_ended();
  }

 private:
  static constexpr Clock::time_point kNever = Clock::time_point::max();
  static constexpr double kUnwatchedOperations = 1e7;  // A shorter run never reads the clock.

  void watch();
  void throw_if_ended();
  [[noreturn]] void refuse(double operations) const;

  Limit max_operations_;
  Limit max_rounds_;
  double spent_ = 0;
  uint64_t rounds_ = 0;
  std::atomic<bool> cancelled_ = false;
  std::optional<std::chrono::nanoseconds> loop_timeout_;
  Clock::time_point deadline_ = kNever;
  std::function<void()> watcher_;
  std::optional<std::chrono::nanoseconds> next_watch_;
  std::exception_ptr thrown_by_watcher_;
};

}  // namespace veery
