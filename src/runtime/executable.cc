#include "runtime/executable.h"

#include <algorithm>

#include "graph/fail.h"
#include "ops/custom.h"
#include "ops/stand_in.h"
#include "passes/passes.h"
#include "runtime/plan_builder.h"

namespace veery {
namespace {

// A loop whose shapes change each round wants many plans, but its segments are short. Counting
// nodes keeps those, and bounds the memory for whole networks.
size_t plan_capacity(const Segment& segment) {
  constexpr size_t kCachedNodes = 4096;
  return std::max<size_t>(8, kCachedNodes / segment.nodes.size());
}

void use_custom_operator(Module& module, const std::string& name, const CustomOperator& function) {
  if (!function) fail(ErrorKind::invalid_argument, "custom operator '{}' has no function", name);
  const auto shared = std::make_shared<const CustomOperator>(function);
  for (Graph& graph : module.graphs) {
    for (Node& node : graph.nodes) {
      if (graph.operator_names[node.origin] != name) continue;
      const auto* stand_in = node.op.as<ops::StandIn>();
      if (stand_in == nullptr) {
        fail(ErrorKind::invalid_argument,
             "Veery computes {} itself; remove it from custom_operators",
             graph.describe(node.origin));
      }
      if (!stand_in->custom_options) continue;
      std::vector<TensorInfo> outputs;
      for (const ValueId id : node.outputs) outputs.emplace_back(graph.values[id]);
      node.op =
          ops::Custom{shared, *stand_in->custom_options, std::move(outputs), module.state_count++};
    }
  }
}

void refuse_stand_ins(const Module& module) {
  struct Refusal {
    std::string first;
    int others = 0;
  };
  std::map<std::pair<std::string, std::string>, Refusal> refusals;  // By name and reason.
  for (const Graph& graph : module.graphs) {
    for (const Node& node : graph.nodes) {
      const auto* stand_in = node.op.as<ops::StandIn>();
      if (stand_in == nullptr) continue;
      const auto [entry, is_new] =
          refusals.try_emplace({graph.operator_names[node.origin], stand_in->reason},
                               Refusal{graph.describe(node.origin)});
      if (!is_new) ++entry->second.others;
    }
  }
  std::string list;
  for (const auto& [key, refusal] : refusals) {
    list += fmt::format("{}{}{}: {}", list.empty() ? "" : "; ", refusal.first,
                        refusal.others > 0 ? fmt::format(" and {} more", refusal.others) : "",
                        key.second);
  }
  require_supported(list.empty(), "cannot run {}", list);
}

}  // namespace

Executable::Executable(const Module& source, std::vector<std::unique_ptr<const Backend>> backends,
                       const Options& options)
    : backends_(std::move(backends)), threads_(options.threads) {
  std::optional<Module> customized;  // Copied only if it changes.
  for (const auto& [name, function] : options.custom_operators) {
    use_custom_operator(customized ? *customized : customized.emplace(source), name, function);
  }
  const Module& module = customized ? *customized : source;
  state_count_ = module.state_count;
  refuse_stand_ins(module);
  for (Graph& graph : with_calls_inlined(module)) {
    run_passes(graph, {.keep_source_values = options.keep_all_tensors});
    schedules_.emplace_back(std::move(graph), backends_, options.keep_all_tensors);
  }
}

std::shared_ptr<const Plan> Executable::plan(const Schedule& schedule, const Segment& segment,
                                             const PlanKey& key,
                                             std::span<const TensorView> slots) const {
  std::unique_lock lock(mutex_);
  auto& cache = plans_[&segment];
  auto found = cache.find(key);
  if (found == cache.end()) {
    lock.unlock();
    auto plan = std::make_shared<Plan>(PlanBuilder::build(schedule, segment, slots, threads_));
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
