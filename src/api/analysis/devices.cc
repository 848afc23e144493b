// What this machine offers.
#include <sched.h>

#include <fstream>

#include "graph/types.h"
#include "veery/analysis.h"

namespace veery {
namespace {

// Arm's kernels state no name.
std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return {};
}

// The least that the process's control group (version 2) and those above it allow.
int64_t quota_in_cores() {
  std::ifstream groups("/proc/self/cgroup");
  std::filesystem::path group = "/";
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::/")) group = line.substr(3);
  }
  int64_t least = INT64_MAX;
  for (;; group = group.parent_path()) {
    std::ifstream limit("/sys/fs/cgroup" / group.relative_path() / "cpu.max");
    int64_t quota = 0;
    int64_t period = 0;
    if (limit >> quota >> period && period > 0) least = std::min(least, divide_up(quota, period));
    if (!group.has_relative_path()) return least;
  }
}

}  // namespace

int usable_cores() {
  std::array<cpu_set_t, 8> allowed{};  // One holds only 1024.
  sched_getaffinity(0, sizeof(allowed), allowed.data());
  const int64_t cores = CPU_COUNT_S(sizeof(allowed), allowed.data());
  return static_cast<int>(std::max<int64_t>(1, std::min(cores, quota_in_cores())));
}

Devices devices(const Options& options) {
  return {processor_name(), std::string(cpu_tier()), usable_cores(), list_backends(options)};
}

}  // namespace veery
