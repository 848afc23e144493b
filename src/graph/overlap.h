// Whether two blocks of memory share a byte.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace veery {

inline bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  const std::less<> before;
  return before(a.data(), b.data() + b.size()) && before(b.data(), a.data() + a.size());
}

}  // namespace veery
