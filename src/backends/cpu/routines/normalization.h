// Layer and RMS normalization. Each converter spells them with other reductions and elementwise
// nodes, so they are not matched by pattern: the nodes are expanded into a polynomial in a row's
// statistics, which comes out the same for all spellings.
#pragma once

#include "backends/cpu/lowering.h"

namespace veery::cpu {

// Must see every elementwise node, in order. Returns whether it has defined the node's output.
bool lower_as_normalization(Lowering& lowering, const Node& node);

}  // namespace veery::cpu
