#include "backends/cpu/tiers.h"

#include <cstdlib>
#include <string>
#include <vector>

#include "backends/cpu/machine.h"
#include "graph/fail.h"

// The compiler flags of each tier are in tiers.cmake.
#if defined(__x86_64__)
#include <cpuid.h>

#define VEERY_TIERS(TIER)        \
  TIER(ssse3, has_ssse3())       \
  TIER(avx2, has_avx2())         \
  TIER(avx_vnni, has_avx_vnni()) \
  TIER(avx512, has_avx512())     \
  TIER(avx512_vnni, has_avx512_vnni())
#elif defined(__aarch64__)
#include <asm/hwcap.h>
#include <sys/auxv.h>

#define VEERY_TIERS(TIER)        \
  TIER(neon, true)               \
  TIER(neon_dot, has_neon_dot()) \
  TIER(neon_i8mm, has_neon_i8mm())
#else
#define VEERY_TIERS(TIER)
#endif

#if defined(VEERY_BASELINE_ONLY) && defined(__x86_64__)
#undef VEERY_TIERS
#define VEERY_TIERS(TIER) TIER(ssse3, has_ssse3())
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
#elif defined(__aarch64__)
// Linux lists only what all cores have. Compiling for Armv8.2 also allows the last three.
bool has_neon_dot() {
  constexpr auto kNeeded =
      HWCAP_ASIMDDP | HWCAP_FPHP | HWCAP_ASIMDHP | HWCAP_ASIMDRDM | HWCAP_ATOMICS | HWCAP_CRC32;
  return (getauxval(AT_HWCAP) & kNeeded) == kNeeded;
}

bool has_neon_i8mm() { return has_neon_dot() && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0; }
#endif

[[maybe_unused]] KernelTable for_this_machine(KernelTable kernels) {
  kernels.machine = this_machine();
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
