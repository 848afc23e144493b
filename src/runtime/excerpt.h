// The part of a graph that computes some of its values from others that are at hand.
#pragma once

#include <functional>
#include <span>

#include "graph/graph.h"

namespace veery {

// Its outputs are `wanted`, and its inputs are the graph's inputs and the values `at_hand` that
// they need. Values keep their numbers. `compiled` is `source` after the passes, and lends its
// folded constants.
Graph excerpt_of(const Graph& source, const Graph& compiled, std::span<const ValueId> wanted,
                 const std::function<bool(ValueId)>& at_hand);

}  // namespace veery
