// A request, and where its computations stand.
#pragma once

#include "compat/nnapi/request.h"

namespace veery::nnapi {

struct Execution {
  enum class State : uint8_t { preparing, computing, completed };

  // These change only while it is preparing.
  Request request;
  bool padded = false;
  bool reusable = false;
  bool timed = false;
  std::optional<Clock::duration> timeout{};

  mutable std::mutex mutex{};  // For the rest.
  State state = State::preparing;
  int result = ANEURALNETWORKS_NO_ERROR;
  std::vector<OutputShape> shapes{};
  Clock::duration duration{};
};

// A count of nanoseconds, cut to what can be added to the present time. Zero gives nothing.
inline std::optional<Clock::duration> timeout_of(uint64_t nanoseconds) {
  if (nanoseconds == 0) return std::nullopt;
  return std::chrono::nanoseconds(std::min(nanoseconds, uint64_t{1} << 60));
}

}  // namespace veery::nnapi

struct ANeuralNetworksExecution {
  std::shared_ptr<veery::nnapi::Execution> shared;  // With the thread that computes it.
};
