// Vector kernels and threads on the host's processor.
#pragma once

#include "backends/cpu/tiers.h"
#include "runtime/backend.h"

namespace veery {

// With no tier, it refuses every node. `threads` pack the weights.
std::unique_ptr<const Backend> make_cpu_backend(const cpu::Tier* tier, int threads = 1,
                                                Precision precision = Precision::exact);

}  // namespace veery
