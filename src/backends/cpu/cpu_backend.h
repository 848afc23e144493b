// Vector kernels and threads on the host's processor.
#pragma once

#include "backends/cpu/tiers.h"
#include "runtime/backend.h"
#include "veery/program.h"

namespace veery {

// With no tier, it refuses every node. Of the options it reads the precision, and the
// threads, which pack the weights.
std::unique_ptr<const Backend> make_cpu_backend(const cpu::Tier* tier, const Options& options = {});

}  // namespace veery
