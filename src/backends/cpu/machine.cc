#include "backends/cpu/machine.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <fstream>
#include <string>
#include <vector>

namespace veery::cpu {
namespace {

// Zero or empty where the file is missing.
template <class T>
T read(const std::filesystem::path& file) {
  T value{};
  std::ifstream(file) >> value;
  return value;
}

// One core's share of its second level.
int64_t cache_of(const std::filesystem::path& core) {
  const std::filesystem::path cache = core / "cache/index2";
  if (read<int>(cache / "level") != 2) return 0;
  int sharers = 0;
  for (const char digit : read<std::string>(cache / "shared_cpu_map")) {
    if (std::isxdigit(static_cast<unsigned char>(digit)) != 0) {
      sharers += std::popcount(std::stoul(std::string{digit}, nullptr, 16));
    }
  }
  return 1024 * read<int64_t>(cache / "size") / std::max(sharers, 1);
}

}  // namespace

Machine describe_machine(const std::filesystem::path& folder, std::span<const int> cores,
                         int64_t cache_bytes) {
  int slowest = INT32_MAX;
  int fastest = -1;
  std::filesystem::path fastest_core;
  for (const int number : cores) {
    const std::filesystem::path core = folder / fmt::format("cpu{}", number);
    const int capacity = read<int>(core / "cpu_capacity");
    if (capacity > fastest) fastest_core = core;
    fastest = std::max(fastest, capacity);
    slowest = std::min(slowest, capacity);
    if (capacity == 0) break;  // This system does not rate its cores.
  }
  if (cache_bytes <= 0 && !cores.empty()) cache_bytes = cache_of(fastest_core);
  // Some systems report no cache, and some one that several cores share.
  return {.cache_bytes = static_cast<size_t>(std::clamp<int64_t>(cache_bytes, 256 << 10, 2 << 20)),
          .hand_out_cycles = 1200,
          .slowest_core =
              slowest > 0 && slowest < fastest ? static_cast<double>(fastest) / slowest : 1};
}

const Machine& this_machine() {
  static const Machine machine = [] {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof(allowed), &allowed);
    std::vector<int> cores;
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &allowed)) cores.push_back(core);
    }
    return describe_machine("/sys/devices/system/cpu", cores, sysconf(_SC_LEVEL2_CACHE_SIZE));
  }();
  return machine;
}

}  // namespace veery::cpu
