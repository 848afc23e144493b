#include "turn.h"

#include <pthread.h>

#include "bindings.h"
#include "veery/error.h"

namespace veery::python {
namespace {

constexpr auto kBetweenSignalChecks = std::chrono::milliseconds(100);

int forks = 0;  // Like Turn::forks_, guarded by the GIL.
[[maybe_unused]] const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });

}  // namespace

void Turn::lock() {
  if (holder_.load(std::memory_order_relaxed) == std::this_thread::get_id()) {
    throw Error(ErrorKind::invalid_argument,
                "a network cannot be used from inside its own run; use a clone()");
  }
  if (!mutex_.try_lock()) wait();
  holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  forks_ = forks;
}

void Turn::wait() {
  if (forks_ != forks) {
    throw Error(ErrorKind::invalid_argument,
                "another thread was using this network when the process forked; use a clone()");
  }
  const auto wait_a_while = [&] {
    const nb::gil_scoped_release release;
    return mutex_.try_lock_for(kBetweenSignalChecks);
  };
  while (!wait_a_while()) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

void Turn::unlock() {
  holder_.store({}, std::memory_order_relaxed);
  mutex_.unlock();
}

}  // namespace veery::python
