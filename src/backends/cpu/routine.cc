#include "backends/cpu/routine.h"

#include "graph/buffer.h"
#include "graph/types.h"

namespace veery::cpu {

size_t RoutineTraits::add_scratch(size_t bytes) {
  const size_t offset = round_up(static_cast<int64_t>(scratch_bytes), Buffer::kAlignment);
  scratch_bytes = offset + bytes;
  return offset;
}

}  // namespace veery::cpu
