// Something to wait for: a computation on another thread, or a fence.
#pragma once

#include <future>

#include "compat/nnapi/boundary.h"

struct ANeuralNetworksEvent {  // Has one of the two. Copies share it.
  std::shared_future<int> result{};
  std::shared_ptr<const int> fence{};  // A descriptor.

  int wait() const;  // Gives a result code.
};
