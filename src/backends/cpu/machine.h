// What planning needs to know about the cores: their cache, and whether some are slower.
#pragma once

#include <filesystem>
#include <span>

#include "backends/cpu/kernel_table.h"

namespace veery::cpu {

// From folders like Linux's /sys/devices/system/cpu/cpuN. `cache_bytes` is what the C library says,
// which on Arm is zero.
Machine describe_machine(const std::filesystem::path& folder, std::span<const int> cores,
                         int64_t cache_bytes);

// Of the cores that the process may use when this is first called.
const Machine& this_machine();

}  // namespace veery::cpu
