#include "graph/forks.h"

#include <pthread.h>

#include <atomic>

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

}  // namespace veery
