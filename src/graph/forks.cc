#include "graph/forks.h"

#include <pthread.h>

#include <atomic>

#include "graph/fail.h"

namespace veery {
namespace {

std::atomic<int> forks = 0;
std::mutex mutex;

// On loading, since a fork could come while another thread was halfway through a later set-up.
[[maybe_unused]] const int registered = pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); },
                                                       [] {
                                                         ++forks;
                                                         mutex.unlock();
                                                       });

}  // namespace

int fork_count() { return forks.load(std::memory_order_relaxed); }

std::unique_lock<std::mutex> lock_against_fork() { return std::unique_lock(mutex); }

void LongLock::lock() {
  {
    const auto counting = lock_against_fork();
    if (claims_ > 0 && forks_ != fork_count()) {
      fail(ErrorKind::invalid_argument,
           "another thread was compiling for this program when the process forked; compile the "
           "model again");
    }
    forks_ = fork_count();
    ++claims_;
  }
  mutex_.lock();
}

void LongLock::unlock() {
  mutex_.unlock();
  const auto counting = lock_against_fork();
  --claims_;
}

}  // namespace veery
