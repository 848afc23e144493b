#include "runtime/profiler.h"

#include <set>

namespace veery {

void Profiler::record(const Graph& graph, const StepInfo& step, double seconds) {
  counted_seconds_ += seconds;
  const auto [position, is_new] =
      positions_.try_emplace({&graph, step.nodes, step.backend, step.kernel}, totals_.size());
  if (is_new) {
    totals_.push_back({&graph, step, seconds});
  } else {
    totals_[position->second].seconds += seconds;
    totals_[position->second].step.multiply_adds += step.multiply_adds;
  }
}

std::vector<StepProfile> Profiler::result() const {
  std::vector<StepProfile> profiles;
  for (const auto& [graph, step, seconds] : totals_) {
    std::set<int> origins;
    for (const Node* node : step.nodes) origins.insert(node->origin);
    profiles.push_back({std::string(step.backend),
                        step.kernel,
                        {},
                        step.multiply_adds,
                        seconds,
                        step.transfer,
                        graph->index,
                        {origins.begin(), origins.end()},
                        step.live_bytes});
    for (const int origin : origins) profiles.back().operators.push_back(graph->describe(origin));
  }
  return profiles;
}

}  // namespace veery
