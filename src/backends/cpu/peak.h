// One core's limits, measured here and now.
#pragma once

#include <algorithm>
#include <chrono>

#include "backends/cpu/kernel_table.h"

namespace veery::cpu {

// The best rate over many short tries, as noise only ever slows one down. `work` returns its
// amount.
template <class Work>
double best_rate(const Work& work, double seconds) {
  using Clock = std::chrono::steady_clock;
  const auto since = [](Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  double best = 0;
  for (const auto start = Clock::now(); since(start) < seconds;) {
    const auto before = Clock::now();
    const auto amount = static_cast<double>(work());
    best = std::max(best, amount / since(before));
  }
  return best;
}

// Multiply-adds a second. For int8 it is the fastest exact way that the tier has.
inline double peak(const KernelTable& kernels, bool int8, double seconds = 0.1) {
  return best_rate([&] { return kernels.spin[int8 ? kernels.best_dot : kFloatDot](100'000); },
                   seconds);
}

}  // namespace veery::cpu
