// The instruction-set tiers. This one list drives dispatch, tests and microbenchmarks.
#pragma once

#include <span>
#include <string_view>

#include "backends/cpu/kernel_table.h"

namespace veery::cpu {

struct Tier {
  std::string_view name;
  bool available = false;  // On this processor; if not, it has no kernels.
  KernelTable kernels{};
};

std::span<const Tier> tiers();  // Slowest first.

// The fastest available tier that VEERY_CPU_TIER allows, or null below the baseline.
const Tier* chosen_tier();

}  // namespace veery::cpu
