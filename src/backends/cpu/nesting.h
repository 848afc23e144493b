// Runs a stage inside the one that reads it, a small block of pixels at a time, so that the plane
// between them stays in the first-level cache. That makes a squeeze-excite scale a prologue of its
// product, attention one stage from the scores to the merged heads, and a transpose part of the
// product before it. Unlike a chain, it also joins stages that are not consecutive.
#pragma once

#include "backends/cpu/stage_graph.h"

namespace veery::cpu {

// `reader` must have a block size, and its first input must be the output of `writer` and have no
// other use. Afterwards `reader` does the work of both.
void nest(const StageGraph& graph, Stage writer, Stage& reader);

}  // namespace veery::cpu
