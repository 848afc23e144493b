// The limits for one model: as given, or from the environment, or else the defaults.
#pragma once

#include "graph/graph.h"
#include "graph/limit.h"
#include "veery/limits.h"

namespace veery {

struct SettledLimits {
  SettledLimits(const Limits& given, const Module& module);

  Limit memory;
  Limit operations;
  Limit loop_rounds;
  Limit subgraph_depth;
};

}  // namespace veery
