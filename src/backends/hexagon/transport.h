// The only way to a DSP: bytes in order, in both directions. dsp/system.h is the other end.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <span>

#include "graph/fail.h"
#include "graph/interruption.h"

namespace veery::hexagon {

// How long the host waits for one reply.
class Deadline {
 public:
  using Seconds = std::chrono::duration<double>;
  static constexpr std::chrono::milliseconds kLongestWait{20};  // Between calls of check().

  Deadline(Seconds allowed, Interruption& interruption)
      : allowed_(allowed), interruption_(interruption) {}

  Seconds allowed() const { return allowed_; }
  // Throws if the time is up, or the run was cancelled.
  void check() {
    interruption_.check();
    // A far longer gap means that the host was suspended, and perhaps the DSP with it.
    const auto now = Interruption::Clock::now();
    used_ += std::min<Seconds>(now - std::exchange(last_check_, now), 10 * kLongestWait);
    if (used_ > allowed_) {
      fail(ErrorKind::backend, "the DSP did not answer within {:.1f} seconds", allowed_.count());
    }
  }

 private:
  Seconds allowed_;
  Seconds used_{};
  Interruption::Clock::time_point last_check_ = Interruption::Clock::now();
  Interruption& interruption_;
};

// Each has a DSP of its own, and ends it when destroyed by the process that made it. It is not used
// again after it has thrown.
class Transport {
 public:
  virtual ~Transport() = default;
  // Both move all the bytes, or throw a `backend` error.
  virtual void send(std::span<const std::byte> bytes, Deadline& deadline) = 0;
  virtual void receive(std::span<std::byte> bytes, Deadline& deadline) = 0;
};

// A kind of DSP.
struct Target {
  std::function<std::unique_ptr<Transport>()> start;
  // A reply may take the first, and the second for each instruction packet or byte it needs.
  Deadline::Seconds least_wait;
  Deadline::Seconds wait_per_packet;
};

}  // namespace veery::hexagon
