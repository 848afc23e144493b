// Reading through a copy, straight from what it copies.
#pragma once

#include <optional>

#include "graph/move.h"

namespace veery::cpu {

// One move that does what `outer` does with the output of `inner`, if there is one. `inner` is
// simplified and writes all of that output. Each axis of `outer` becomes one or more in its place.
std::optional<Move> composed(const Move& inner, const Move& outer);

// Where a simplified move that writes all of its output reads the element at `position` of that.
int64_t source_offset(const Move& move, int64_t position);

}  // namespace veery::cpu
