// A module compiled for backends: a schedule per graph, and a cache of plans per segment.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/plan.h"
#include "runtime/schedule.h"

namespace veery {

// What a plan depends on: the shapes of its segment's inputs, then the data of the keyed ones.
using PlanKey = std::vector<int64_t>;

class Executable {
 public:
  // `backends` is in order of preference, and its last one takes every node.
  Executable(const Module& source, std::vector<std::unique_ptr<const Backend>> backends,
             const Options& options);

  const std::deque<Schedule>& schedules() const { return schedules_; }
  int state_count() const { return state_count_; }
  int threads() const { return threads_; }

  // The plan for `key`, which describes `slots`. Safe from any thread.
  std::shared_ptr<const Plan> plan(const Schedule& schedule, const Segment& segment,
                                   const PlanKey& key, std::span<const TensorView> slots) const;

 private:
  struct CachedPlan {
    std::shared_ptr<const Plan> plan;
    uint64_t last_use = 0;
  };

  std::vector<std::unique_ptr<const Backend>> backends_;
  std::deque<Schedule> schedules_;
  int state_count_;
  int threads_;
  mutable std::mutex mutex_;
  mutable std::map<const Segment*, std::map<PlanKey, CachedPlan>> plans_;
  mutable uint64_t uses_ = 0;
};

}  // namespace veery
