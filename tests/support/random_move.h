#pragma once

#include "support/random_graph.h"

namespace veery::testing {

// Adds one of the primitives that only rearrange elements.
ValueId rearranged(RandomGraph& g, ValueId x);

}  // namespace veery::testing
