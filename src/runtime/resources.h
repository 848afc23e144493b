// What the machine, and any container around the process, lets it use.
#pragma once

#include <cstdint>
#include <filesystem>

namespace veery {

struct Quotas {
  int64_t cores = INT64_MAX;  // Rounded up.
  int64_t memory_bytes = INT64_MAX;
};

// The tightest among the control groups (version 1 or 2) that a file like /proc/self/cgroup lists,
// and those above them, in a folder like /sys/fs/cgroup.
Quotas read_quotas(const std::filesystem::path& groups, const std::filesystem::path& folder);

int available_cores();  // By this thread's affinity, and the quota.
int64_t available_memory();

}  // namespace veery
