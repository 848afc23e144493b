// What an execution binds and asks for, and one computation of that.
#pragma once

#include <chrono>

#include "compat/nnapi/compilation.h"

namespace veery::nnapi {

using Clock = std::chrono::steady_clock;

struct Binding {
  Dimensions dimensions{};
  std::span<std::byte> bytes{};  // None for an omitted operand, or for opaque memory.
  size_t capacity = 0;           // With any padding.
  ANeuralNetworksMemory memory{};
};

struct Request {
  std::shared_ptr<Compiled> compiled;
  std::vector<std::optional<Binding>> inputs{};
  std::vector<std::optional<Binding>> outputs{};
  Clock::duration loop_timeout{};
};

struct OutputShape {
  Dimensions dimensions;
  bool fits = true;  // Its buffer.
};

// All operands must be bound. If it throws, opaque outputs are left unwritten.
std::vector<OutputShape> compute(const Request& request, std::optional<Clock::time_point> deadline);

}  // namespace veery::nnapi
