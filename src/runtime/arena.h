// Places buffers in one block of memory so that those alive at the same time do not overlap.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace veery {

struct Lifetime {
  size_t bytes = 0;
  int first_step = 0;
  int last_step = 0;
};

struct ArenaLayout {
  std::vector<size_t> offsets;  // Multiples of Buffer::kAlignment.
  size_t bytes = 0;
};

// Best fit in running order: O(n log n), and memory that was just freed is still in the cache.
ArenaLayout lay_out_arena(std::span<const Lifetime> buffers);

}  // namespace veery
