// A partition's steps: its inputs are copied into one message, the DSP runs all its kernels in one
// call, and its outputs are copied from the reply.
#pragma once

#include "backends/hexagon/lowering.h"

namespace veery::hexagon {

void add_steps(PlanBuilder& builder, std::shared_ptr<Device> device, Lowered lowered,
               StepInfo call);

}  // namespace veery::hexagon
