// A child of fork has only the thread that called it. What the others held stays locked for ever.
#pragma once

#include <mutex>

namespace veery {

// How many forks lie between this process and the one that loaded Veery.
int fork_count();

// One lock for the whole process, which fork waits for. Hold it briefly, and call nothing unknown.
[[nodiscard]] std::unique_lock<std::mutex> lock_against_fork();

// A lock that may be held for long. If another thread wanted it when the process forked, what it
// guards may be half changed, and the child's lock() throws where it would wait for ever.
class LongLock {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
  int claims_ = 0;  // Of the holder and those who wait.
  int forks_ = 0;   // When they were made.
};

}  // namespace veery
