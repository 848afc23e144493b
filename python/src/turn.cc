#include "turn.h"

#include "bindings.h"
#include "veery/error.h"

namespace veery::python {

void Turn::lock() {
  if (holder_.load(std::memory_order_relaxed) == std::this_thread::get_id()) {
    throw Error(ErrorKind::invalid_argument,
                "a network cannot be used from inside its own run; use a clone()");
  }
  if (!mutex_.try_lock()) {
    const nb::gil_scoped_release release;
    mutex_.lock();
  }
  holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
}

void Turn::unlock() {
  holder_.store({}, std::memory_order_relaxed);
  mutex_.unlock();
}

}  // namespace veery::python
