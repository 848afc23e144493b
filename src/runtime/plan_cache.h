// The plans that have been made for one schedule's segments. Safe from any thread.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/plan.h"

namespace veery {

struct Schedule;
struct Segment;

// What a plan depends on: the shapes of its segment's inputs, then the data of the keyed ones.
using PlanKey = std::vector<int64_t>;

class PlanCache {
 public:
  // The plan for `key`, which describes `slots`.
  std::shared_ptr<const Plan> plan(const Schedule& schedule, const Segment& segment,
                                   const PlanKey& key, std::span<const TensorView> slots,
                                   int threads);

 private:
  struct CachedPlan {
    std::shared_ptr<const Plan> plan;
    uint64_t last_use = 0;
  };

  std::mutex mutex_;
  std::map<const Segment*, std::map<PlanKey, CachedPlan>> plans_;
  uint64_t uses_ = 0;
};

}  // namespace veery
