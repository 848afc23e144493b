// Lets Python threads share a session: they take turns, and none waits with the GIL held.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

namespace veery::python {

// A mutex that refuses the thread that holds it, as when a custom operator calls its own network.
// Lock it with the GIL.
class Turn {
 public:
  void lock();
  void unlock();

 private:
  void wait();

  std::timed_mutex mutex_;
  int forks_ = 0;  // When it was last locked.
  std::atomic<std::thread::id> holder_;
};

}  // namespace veery::python
