// What can end a run early: another thread, or a loop that lasts too long.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>

#include "graph/fail.h"

namespace veery {

class Interruption {
 public:
  using Clock = std::chrono::steady_clock;

  // While this lives, the time limit of a loop applies, as do those of the loops around it.
  class Loop {
   public:
    Loop(Interruption& owner, bool is_loop) : owner_(owner), outer_(owner.deadline_) {
      if (!is_loop || !owner.loop_timeout_) return;
      const Clock::time_point now = Clock::now();
      owner.deadline_ = now + std::min(*owner.loop_timeout_, outer_ - now);
    }
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;
    ~Loop() { owner_.deadline_ = outer_; }

   private:
    Interruption& owner_;
    Clock::time_point outer_;
  };

  void cancel() { cancelled_.store(true, std::memory_order_relaxed); }  // From any thread.
  void forget_cancel() { cancelled_.store(false, std::memory_order_relaxed); }
  bool is_cancelled() const { return cancelled_.load(std::memory_order_relaxed); }
  void set_loop_timeout(std::optional<std::chrono::nanoseconds> timeout) {
    loop_timeout_ = timeout;
  }

  // Throws if the run must end.
  void check() const {
    if (is_cancelled()) fail(ErrorKind::cancelled, "the run was cancelled");
    if (loop_timeout_ && deadline_ != kNever && Clock::now() > deadline_) {
      fail(ErrorKind::timed_out, "a loop ran for longer than its limit of {} seconds",
           std::chrono::duration<double>(*loop_timeout_).count());
    }
  }

 private:
  static constexpr Clock::time_point kNever = Clock::time_point::max();

  std::atomic<bool> cancelled_ = false;
  std::optional<std::chrono::nanoseconds> loop_timeout_;
  Clock::time_point deadline_ = kNever;
};

}  // namespace veery
