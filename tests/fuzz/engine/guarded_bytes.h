// Memory that a caller lends. Kernels may read a little past it within its page, which the
// sanitizer would report, so it is followed by bytes that can be read but must not change.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

namespace veery::fuzz {

class GuardedBytes {
 public:
  explicit GuardedBytes(size_t size) : memory_(size + kGuardSize, kGuard) {}
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;
  ~GuardedBytes() {
    if (std::ranges::count(std::span(memory_).last(kGuardSize), kGuard) != kGuardSize) std::abort();
  }

  std::span<uint8_t> bytes() { return {memory_.data(), memory_.size() - kGuardSize}; }

 private:
  static constexpr int kGuardSize = 64;
  static constexpr uint8_t kGuard = 0xa5;

  std::vector<uint8_t> memory_;
};

}  // namespace veery::fuzz
