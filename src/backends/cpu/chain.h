// Groups consecutive stages into chains that run depth first: band by band, with the planes between
// them held in a small sliding buffer, so that they stay in the core's cache. Each thread takes a
// share of the chain's output and recomputes the few rows it has in common with its neighbour.
#pragma once

#include <span>

#include "backends/cpu/stage_graph.h"

namespace veery::cpu {

// How a chain's output is divided.
struct Split {
  int tasks = 1;
  bool by_columns = false;
  int64_t band = 0;  // Pixels of the last stage at a time.
};

// Part `index` of `count`, of `size` things in multiples of `granule`.
Range share_of(int64_t size, int64_t granule, int index, int count);

// For each stage, the pixels it must have written for `band` of the last one. If `written` is
// given, a stage goes on from there, and so asks less of those before it.
std::vector<Range> work_for(const StageGraph& graph, std::span<const Stage> chain, Range band,
                            std::span<const int64_t> written = {});

// Takes the stages' routines.
void add_chain_step(StageGraph& graph, std::span<Stage> chain, const Split& split);

// Chooses the chains and their splits by a cost model, and adds them all to the plan.
void add_chains(StageGraph& graph);

}  // namespace veery::cpu
