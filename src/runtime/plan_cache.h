// The plans that have been made for one schedule's segments. Safe from any thread.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "runtime/plan.h"

namespace veery {

struct Segment;

// What a plan depends on: the shapes of its segment's inputs, then the data of the keyed ones.
using PlanKey = std::vector<int64_t>;

class PlanCache {
 public:
  // The segment's plan for `key`, from `build` if there is none.
  std::shared_ptr<const Plan> plan(const Segment& segment, const PlanKey& key,
                                   const std::function<Plan()>& build);

 private:
  struct CachedPlan {
    std::shared_ptr<const Plan> plan;
    uint64_t last_use = 0;
  };

  std::map<const Segment*, std::map<PlanKey, CachedPlan>> plans_;
  uint64_t uses_ = 0;
};

}  // namespace veery
