#include "runtime/plan_cache.h"

#include <algorithm>

#include "runtime/plan_builder.h"
#include "runtime/schedule.h"

namespace veery {
namespace {

// A loop whose shapes change each round wants many plans, but its segments are short. Counting
// nodes keeps those, and bounds the memory for whole networks.
size_t plan_capacity(const Segment& segment) {
  constexpr size_t kCachedNodes = 4096;
  return std::max<size_t>(8, kCachedNodes / segment.nodes.size());
}

}  // namespace

std::shared_ptr<const Plan> PlanCache::plan(const Schedule& schedule, const Segment& segment,
                                            const PlanKey& key, std::span<const TensorView> slots,
                                            int threads) {
  std::unique_lock lock(mutex_);
  auto& cache = plans_[&segment];
  auto found = cache.find(key);
  if (found == cache.end()) {
    lock.unlock();
    auto plan = std::make_shared<Plan>(PlanBuilder::build(schedule, segment, slots, threads));
    lock.lock();
    if (cache.size() >= plan_capacity(segment)) {
      cache.erase(std::ranges::min_element(
          cache, {}, [](const auto& entry) { return entry.second.last_use; }));
    }
    found = cache.try_emplace(key, CachedPlan{std::move(plan)}).first;
  }
  found->second.last_use = ++uses_;
  return found->second.plan;
}

}  // namespace veery
