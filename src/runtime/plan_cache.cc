#include "runtime/plan_cache.h"

#include <algorithm>

#include "graph/forks.h"
#include "runtime/schedule.h"

namespace veery {
namespace {

// A loop whose shapes change each round wants many plans, but its segments are short. Counting
// nodes keeps those, and bounds the memory for whole networks. The tensors that a plan has computed
// count against max_memory, so few of those stay.
size_t plan_capacity(const Segment& segment, const Plan& newest) {
  constexpr size_t kCachedNodes = 4096;
  constexpr size_t kCachedBytes = size_t{64} << 20;
  return std::min(std::max<size_t>(8, kCachedNodes / segment.nodes.size()),
                  1 + kCachedBytes / (1 + newest.early_bytes));
}

}  // namespace

std::shared_ptr<const Plan> PlanCache::plan(const Segment& segment, const PlanKey& key,
                                            const std::function<Plan()>& build) {
  std::vector<std::shared_ptr<const Plan>> dropped;  // Destroyed after the lock is released.
  auto lock = lock_against_fork();
  auto& cache = plans_[&segment];
  auto found = cache.find(key);
  if (found == cache.end()) {
    lock.unlock();
    const auto plan = dropped.emplace_back(std::make_shared<Plan>(build()));
    lock.lock();
    while (cache.size() >= plan_capacity(segment, *plan)) {
      const auto oldest = std::ranges::min_element(
          cache, {}, [](const auto& entry) { return entry.second.last_use; });
      dropped.push_back(oldest->second.plan);
      cache.erase(oldest);
    }
    found = cache.try_emplace(key, CachedPlan{plan}).first;
  }
  found->second.last_use = ++uses_;
  return found->second.plan;
}

}  // namespace veery
