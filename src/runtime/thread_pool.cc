#include "runtime/thread_pool.h"

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <tuple>
#include <vector>

#include "graph/forks.h"
#include "graph/levers.h"
#include "graph/memory_budget.h"
#include "runtime/flush_denormals.h"

namespace veery {
namespace {

constexpr auto kSpinBeforeSleep = std::chrono::microseconds(500);
constexpr int kSpinsPerYield = 512;
constexpr size_t kCacheLinePair = 128;  // Prefetchers fetch lines in pairs.

// Spins for a few microseconds. Then it yields, in case there are more threads than cores.
template <class Condition>
bool spin_until(const Condition& condition) {
  for (int spin = 0; spin < kSpinsPerYield; ++spin) {
    if (condition()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");  // `yield` takes no time on a core with one thread.
#endif
  }
  std::this_thread::yield();
  return false;
}

}  // namespace

// Nothing here counts on x86's ordering. A job's data reaches a worker through the store of a
// range and the claim that reads it; its results come back through `unfinished_`. A worker going to
// sleep writes `sleepers_` and reads its range while the caller does the reverse, so those four
// stay sequentially consistent.
class ThreadPool::Team {
 public:
  Team(int threads, bool spins) : shares_(threads), spins_(spins) {
    try {
      for (int thread = 1; thread < threads; ++thread) {
        workers_.emplace_back([this, thread] { work(thread); });
      }
    } catch (const std::exception&) {
      // The system has no more threads or memory; those that exist take over the other shares.
    }
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  ~Team() {
    stopping_ = true;
    wake();
    for (std::thread& worker : workers_) worker.join();
  }

  bool is_from_parent_process() const { return forks_ != fork_count(); }

  void distribute(int count, const void* task, Call call) {
    unfinished_.store(count, std::memory_order_relaxed);
    const auto threads = static_cast<int64_t>(shares_.size());
    for (int64_t thread = threads - 1; thread >= 0; --thread) {
      Share& share = shares_[thread];
      share.task = task;
      share.call = call;
      const auto edge = [&](int64_t at) {
        return static_cast<int32_t>((count * at + threads - 1) / threads);
      };
      share.range = Range{edge(thread), edge(thread + 1)};
    }
    if (sleepers_ > 0) wake();
    drain(0);
    while (!spin_until([&] { return unfinished_.load(std::memory_order_acquire) == 0; })) {
    }
  }

 private:
  struct alignas(8) Range {
    int32_t next;
    int32_t end;
  };

  // `task` and `call` are read only after a claim, and no new job starts while one is unfinished.
  struct alignas(kCacheLinePair) Share {
    std::atomic<Range> range{Range{0, 0}};
    const void* task = nullptr;
    Call call = nullptr;

    bool has_work() const {
      const Range now = range;
      return now.next < now.end;
    }
    // Its owner takes from the front and others from the back. Returns -1 if none is left.
    int claim(bool front) {
      Range now = range;
      while (now.next < now.end) {
        const Range rest = front ? Range{now.next + 1, now.end} : Range{now.next, now.end - 1};
        if (range.compare_exchange_weak(now, rest)) return front ? now.next : rest.end;
      }
      return -1;
    }
  };

  void drain(int thread) {
    for (size_t turn = 0; turn < shares_.size(); ++turn) {
      Share& share = shares_[(thread + turn) % shares_.size()];
      for (int index = 0; (index = share.claim(turn == 0)) >= 0;) {
        share.call(share.task, index, thread);
        if (unfinished_.fetch_sub(1, std::memory_order_acq_rel) == 1) return;
      }
    }
  }

  void work(int thread) {
    const FlushDenormals flush;
    const MemoryBudget::Scope charging(budget_);
    const auto called = [&] { return shares_[thread].has_work() || stopping_; };
    while (!stopping_) {
      drain(thread);
      if (spins_ && spin_until(called)) continue;
      const auto bedtime = std::chrono::steady_clock::now() + kSpinBeforeSleep;
      while (!spins_ || !spin_until(called)) {
        if (spins_ && std::chrono::steady_clock::now() < bedtime) continue;
        const int alarms = alarms_;
        ++sleepers_;
        if (!called()) alarms_.wait(alarms);
        --sleepers_;
        break;
      }
    }
  }

  void wake() {
    ++alarms_;
    alarms_.notify_all();
  }

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  bool spins_;
  MemoryBudget::Pointer budget_ = MemoryBudget::in_force();
  int forks_ = fork_count();
  std::atomic<bool> stopping_ = false;
  std::atomic<int> sleepers_ = 0;
  std::atomic<int> alarms_ = 0;
  alignas(kCacheLinePair) std::atomic<int> unfinished_ = 0;
};

ThreadPool::ThreadPool(int threads) : threads_(threads) {}

ThreadPool::~ThreadPool() { abandon_team_after_fork(); }

void ThreadPool::distribute(int count, const void* task, Call call) {
  abandon_team_after_fork();
  if (!team_) team_ = std::make_unique<Team>(threads_, is_on(Lever::spinning));
  team_->distribute(count, task, call);
}

// A child of fork has none of its parent's threads, so joining them would hang.
void ThreadPool::abandon_team_after_fork() {
  if (team_ && team_->is_from_parent_process()) std::ignore = team_.release();
}

}  // namespace veery
