// Adds up the time of each step over one run. A step in a loop is reported once.
#pragma once

#include <chrono>
#include <map>
#include <tuple>
#include <vector>

#include "runtime/plan.h"
#include "veery/profile.h"

namespace veery {

class Profiler {
 public:
  // Runs `action`. Steps that it measures in turn are not counted twice.
  template <class Action>
  void measure(const Graph& graph, const StepInfo& step, const Action& action) {
    const double counted_before = counted_seconds_;
    const auto start = std::chrono::steady_clock::now();
    action();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    record(graph, step, elapsed.count() - (counted_seconds_ - counted_before));
  }

  void record(const Graph& graph, const StepInfo& step, double seconds);

  std::vector<StepProfile> result() const;

 private:
  struct Total {
    const Graph* graph;
    StepInfo step;
    double seconds;
  };

  std::vector<Total> totals_;
  using Identity =
      std::tuple<const Graph*, std::vector<const Node*>, std::string_view, std::string>;
  std::map<Identity, size_t> positions_;
  double counted_seconds_ = 0;
};

}  // namespace veery
