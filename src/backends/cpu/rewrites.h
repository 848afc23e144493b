// Simplifies a stage graph without changing what it computes.
#pragma once

#include "backends/cpu/stage_graph.h"

namespace veery::cpu {

// Drops unread stages, turns elementwise stages into epilogues, and replaces copies by views.
// Afterwards every stage has a routine.
void rewrite(StageGraph& graph);

}  // namespace veery::cpu
