#include "graph/interruption.h"

#include <algorithm>
#include <ctime>

#include "graph/checkpoint.h"
#include "graph/fail.h"

namespace veery {
namespace {

constexpr auto kBetweenWatches = std::chrono::milliseconds(100);

thread_local Interruption* running = nullptr;

// Good to a few milliseconds, and several times cheaper than Clock::now().
std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

Interruption::Run::Run(Interruption& owner) : outer_(std::exchange(running, &owner)) {
  owner.cancelled_.store(false, std::memory_order_relaxed);
  owner.spent_ = 0;
  owner.rounds_ = 0;
  owner.next_watch_.reset();
  if (owner.thrown_by_watcher_) owner.thrown_by_watcher_ = nullptr;
}

Interruption::Run::~Run() { running = outer_; }

Interruption::Loop::Loop(Interruption& owner, bool is_loop)
    : owner_(owner), outer_(owner.deadline_) {
  if (!is_loop || !owner.loop_timeout_) return;
  const Clock::time_point now = Clock::now();
  owner.deadline_ = now + std::min(*owner.loop_timeout_, outer_ - now);
}

void Interruption::count_round() {
  if (++rounds_ > max_rounds_.value) max_rounds_.refuse("the run's loops go on");
}

void Interruption::refuse(double operations) const {
  max_operations_.refuse(
      fmt::format("the run needs {:.3g} operations or more", spent_ + operations));
}

void Interruption::watch() {
  const std::chrono::nanoseconds now = coarse_time();
  if (!next_watch_) next_watch_ = now + kBetweenWatches;
  if (now < *next_watch_ || is_cancelled()) return;
  try {
    watcher_();
  } catch (...) {
    thrown_by_watcher_ = std::current_exception();
    cancel();
  }
  next_watch_ = coarse_time() + kBetweenWatches;
}

void Interruption::throw_if_ended() {
  if (thrown_by_watcher_) std::rethrow_exception(std::exchange(thrown_by_watcher_, nullptr));
  if (is_cancelled()) fail(ErrorKind::cancelled, "the run was cancelled");
  if (loop_timeout_ && Clock::now() > deadline_) {
    fail(ErrorKind::timed_out, "a loop ran for longer than its limit of {} seconds",
         std::chrono::duration<double>(*loop_timeout_).count());
  }
}

void checkpoint(double steps) {
  Interruption* const run = running;
  if (run == nullptr) return;
  run->spend(steps * kOperationsPerStep);
  if (run->must_stop()) run->check();
}

}  // namespace veery
