#include "runtime/resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <string>

#include "graph/types.h"

namespace veery {
namespace {

namespace fs = std::filesystem;

// Zeros for a missing file, and for "max".
std::array<int64_t, 2> numbers_in(const fs::path& file) {
  std::array<int64_t, 2> numbers{};
  std::ifstream(file) >> numbers[0] >> numbers[1];
  return numbers;
}

Quotas own_quotas() { return read_quotas("/proc/self/cgroup", "/sys/fs/cgroup"); }

}  // namespace

Quotas read_quotas(const fs::path& groups, const fs::path& folder) {
  Quotas least;
  const auto cap_cores = [&](int64_t quota, int64_t period) {
    if (quota > 0 && period > 0) least.cores = std::min(least.cores, divide_up(quota, period));
  };
  const auto cap_memory = [&](int64_t bytes) {
    if (bytes > 0) least.memory_bytes = std::min(least.memory_bytes, bytes);
  };
  std::ifstream list(groups);
  for (std::string id, controllers, name; std::getline(list, id, ':') &&
                                          std::getline(list, controllers, ':') &&
                                          std::getline(list, name);) {
    const auto has = [&](const char* controller) {
      return ("," + controllers + ",").find(controller) != std::string::npos;
    };
    // A container may see its own group at the root, under a name that is not there.
    for (fs::path group = fs::path(name).relative_path();; group = group.parent_path()) {
      if (controllers.empty()) {
        const auto [quota, period] = numbers_in(folder / group / "cpu.max");
        cap_cores(quota, period);
        cap_memory(numbers_in(folder / group / "memory.max")[0]);
      }
      if (has(",cpu,")) {
        cap_cores(numbers_in(folder / "cpu" / group / "cpu.cfs_quota_us")[0],
                  numbers_in(folder / "cpu" / group / "cpu.cfs_period_us")[0]);
      }
      if (has(",memory,")) {
        cap_memory(numbers_in(folder / "memory" / group / "memory.limit_in_bytes")[0]);
      }
      if (group.empty()) break;
    }
  }
  return least;
}

int available_cores() {
  std::array<cpu_set_t, 8> allowed{};  // One holds only 1024.
  sched_getaffinity(0, sizeof(allowed), allowed.data());
  const int64_t cores = CPU_COUNT_S(sizeof(allowed), allowed.data());
  return static_cast<int>(std::max<int64_t>(1, std::min(cores, own_quotas().cores)));
}

int64_t available_memory() {
  static const int64_t bytes =
      std::min<int64_t>(sysconf(_SC_PHYS_PAGES) * getpagesize(), own_quotas().memory_bytes);
  return bytes;
}

}  // namespace veery
