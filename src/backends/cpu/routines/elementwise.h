// A stage that is nothing but its epilogue.
#pragma once

#include "backends/cpu/stage_graph.h"

namespace veery::cpu {

std::unique_ptr<Routine> make_elementwise_routine(const Plane& output);

}  // namespace veery::cpu
