// Times a model: once for `veery run`, and at length for `veery bench`.
#pragma once

#include <chrono>
#include <vector>

#include "veery/program.h"

namespace veery::cli {

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct Measurement {
  int threads = 1;
  double load_ms = 0;
  double first_run_ms = 0;
  size_t runs = 0;
  double median_ms = 0;
  double p90_ms = 0;
  size_t session_bytes = 0;
  size_t peak_process_bytes = 0;
  double reference_share = 0;          // Of the time, from 0 to 1.
  std::vector<Placement> fallbacks{};  // On the reference backend because the others refused them.
};

}  // namespace veery::cli
