// Rewrites that suit every backend.
#pragma once

#include "graph/graph.h"

namespace veery {

struct PassOptions {
  bool keep_source_values = false;  // Every tensor of the source must still be computed.
  // The operations that folding may yet take, in all graphs; null for any number. A node that would
  // take more is left for the run, which has limits and can be cancelled.
  double* folding_left = nullptr;
};

// The module's graphs with each ops::Call replaced by its subgraph's nodes, so that backends can
// fuse across it. A subgraph that nothing runs any more is left empty.
std::vector<Graph> with_calls_inlined(const Module& module);

// Replaces nodes whose inputs are all constant by constants. Large ones are computed only when a
// backend loads them, so widened or transposed weights do not stay in memory beside packed ones.
void fold_constants(Graph& graph, const PassOptions& options);

// Drops nodes that have no effect and whose outputs nothing reads.
void remove_dead_nodes(Graph& graph, const PassOptions& options);

// Where an image is read only by 1x1 convolutions with a stride, as at the end of a ResNet's stage,
// computes only the pixels that they read, as far back as elementwise nodes and convolutions go.
void hoist_strides(Graph& graph, const PassOptions& options);

// Older converters write a dilated convolution as space to batch, convolution, batch to space.
void restore_dilation(Graph& graph, const PassOptions& options);

inline void run_passes(Graph& graph, const PassOptions& options) {
  for (const auto pass : {remove_dead_nodes, fold_constants, restore_dilation, hoist_strides})
    pass(graph, options);
}

}  // namespace veery
