// One of veery::Limits, with its value settled.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace veery {

struct Limit {
  std::string_view name;  // As in Limits.
  uint64_t value = UINT64_MAX;

  // VEERY_MAX_MEMORY for max_memory.
  std::string variable() const;
  // Throws "<problem>, past the limit ...", and says how to raise it.
  [[noreturn]] void refuse(std::string_view problem) const;
};

}  // namespace veery
