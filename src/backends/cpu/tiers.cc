#include "backends/cpu/tiers.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "graph/fail.h"

#if defined(__x86_64__)
#include <cpuid.h>

// The compiler flags of each are in src/CMakeLists.txt.
#define VEERY_TIERS(TIER)        \
  TIER(ssse3, has_ssse3())       \
  TIER(avx2, has_avx2())         \
  TIER(avx_vnni, has_avx_vnni()) \
  TIER(avx512, has_avx512())     \
  TIER(avx512_vnni, has_avx512_vnni())
#else
#define VEERY_TIERS(TIER)
#endif

namespace veery::cpu {

#define VEERY_DECLARE_TIER(name, available) \
  namespace name {                          \
  KernelTable kernel_table();               \
  }
VEERY_TIERS(VEERY_DECLARE_TIER)

namespace {

#if defined(__x86_64__)
bool has_ssse3() { return __builtin_cpu_supports("ssse3"); }

bool has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
}

// Clang before 18 has no name for it in __builtin_cpu_supports.
bool has_avx_vnni() {
  unsigned registers[4] = {};
  __get_cpuid_count(7, 1, &registers[0], &registers[1], &registers[2], &registers[3]);
  return has_avx2() && (registers[0] & (1U << 4)) != 0;
}

bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

bool has_avx512_vnni() { return has_avx512() && __builtin_cpu_supports("avx512vnni"); }
#endif

[[maybe_unused]] KernelTable for_this_machine(KernelTable kernels) {
  // Some systems report no cache, and some one that several cores share.
  kernels.machine = {.cache_bytes = static_cast<size_t>(
                         std::clamp(sysconf(_SC_LEVEL2_CACHE_SIZE), 256L << 10, 2L << 20)),
                     .hand_out_cycles = 1200};
  return kernels;
}

}  // namespace

std::span<const Tier> tiers() {
#define VEERY_LIST_TIER(name, available) \
  (available) ? Tier{#name, true, for_this_machine(name::kernel_table())} : Tier{#name},
  static const std::vector<Tier> all{VEERY_TIERS(VEERY_LIST_TIER)};
  return all;
}

const Tier* chosen_tier() {
  const char* setting = std::getenv("VEERY_CPU_TIER");  // NOLINT(concurrency-mt-unsafe)
  const std::string_view cap = setting != nullptr ? setting : "";
  const Tier* best = nullptr;
  std::string names;
  for (const Tier& tier : tiers()) {
    if (tier.available) best = &tier;
    if (tier.name == cap) return best;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", tier.name);
  }
  if (cap.empty()) return best;
  fail(ErrorKind::invalid_argument, "unknown VEERY_CPU_TIER '{}': choose from {}", cap, names);
}

}  // namespace veery::cpu
