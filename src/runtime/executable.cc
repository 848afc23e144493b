#include "runtime/executable.h"

#include <algorithm>

#include "graph/fail.h"
#include "ops/custom.h"
#include "ops/stand_in.h"
#include "passes/passes.h"
#include "runtime/flush_denormals.h"
#include "runtime/partition.h"

namespace veery {
namespace {

void use_custom_operator(Module& module, const std::string& name, const CustomOperator& function,
                         bool prefer_own) {
  if (!function) fail(ErrorKind::invalid_argument, "custom operator '{}' has no function", name);
  const auto shared = std::make_shared<const CustomOperator>(function);
  for (Graph& graph : module.graphs) {
    for (Node& node : graph.nodes) {
      if (graph.operator_names[node.origin] != name) continue;
      const auto* stand_in = node.op.as<ops::StandIn>();
      if (stand_in == nullptr) {
        if (prefer_own) continue;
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

// Nothing if there are none, which spares a copy.
std::optional<Module> with_custom_operators(const Module& source, const Options& options) {
  std::optional<Module> customized;
  for (const auto& [name, function] : options.custom_operators) {
    use_custom_operator(customized ? *customized : customized.emplace(source), name, function,
                        options.prefer_own_operators);
  }
  return customized;
}

// Operators that cannot run, grouped by name and reason, for one error that lists them all.
class Refusals {
 public:
  void add(const Graph& graph, int origin, const std::string& reason) {
    const auto [entry, is_new] =
        groups_.try_emplace({graph.operator_names[origin], reason}, Group{graph.describe(origin)});
    if (!is_new) ++entry->second.others;
  }

  void throw_any(std::string_view opening) const {
    std::string list;
    for (const auto& [key, group] : groups_) {
      list += fmt::format("{}{}{}: {}", list.empty() ? "" : "; ", group.first,
                          group.others > 0 ? fmt::format(" and {} more", group.others) : "",
                          key.second);
    }
    require_supported(list.empty(), "{} {}", opening, list);
  }

 private:
  struct Group {
    std::string first;
    int others = 0;
  };
  std::map<std::pair<std::string, std::string>, Group> groups_;
};

void refuse_stand_ins(const Module& module) {
  Refusals refusals;
  for (const Graph& graph : module.graphs) {
    for (const Node& node : graph.nodes) {
      const auto* stand_in = node.op.as<ops::StandIn>();
      if (stand_in != nullptr) refusals.add(graph, node.origin, stand_in->reason);
    }
  }
  refusals.throw_any("cannot run");
}

void refuse_fallbacks(const std::deque<Schedule>& schedules, const BackendChoice& choice) {
  Refusals refusals;
  for (const Schedule& schedule : schedules) {
    for (const Placement& placement : schedule.placements) {
      if (placement.reason.empty() || choice.was_asked_for(placement)) continue;
      refusals.add(schedule.graph, placement.index, placement.reason);
    }
  }
  refusals.throw_any("strict mode allows no fallback for");
}

std::deque<Schedule> segmented(const Module& module, const Options& options) {
  check_hints(module, options.hints);
  std::deque<Schedule> schedules;
  // Some seconds' worth, and many passes over the weights.
  double folding = 2e9 + 4096 * static_cast<double>(module.stored_bytes);
  for (Graph& graph : with_calls_inlined(module)) {
    run_passes(graph, {.keep_source_values = options.keep_all_tensors, .folding_left = &folding});
    schedules.emplace_back(std::move(graph));
  }
  return schedules;
}

}  // namespace

Executable::Executable(const Module& source, Backends preferred, const Options& options,
                       Backends others)
    : limits_(options.limits, source),
      budget_(std::make_shared<MemoryBudget>(limits_.memory)),
      choice_(std::move(preferred), std::move(others), options),
      threads_(options.threads),
      keeps_all_tensors_(options.keep_all_tensors),
      keep_all_tensors_name_(options.keep_all_tensors_name) {
  const MemoryBudget::Scope charging(budget_);
  const FloatMode standard;
  if (const uint64_t depth = call_depth(source); depth > limits_.subgraph_depth.value) {
    limits_.subgraph_depth.refuse(fmt::format("subgraphs call each other {} deep", depth));
  }
  for (const auto& backend : choice_.all()) {
    if (!backend->survives_fork()) device_ = backend.get();
  }
  const std::optional<Module> customized = with_custom_operators(source, options);
  const Module& module = customized ? *customized : source;
  state_count_ = module.state_count;
  refuse_stand_ins(module);
  schedules_ = segmented(module, options);
  for (Schedule& schedule : schedules_) partition(schedule, choice_);
  if (options.strict) refuse_fallbacks(schedules_, choice_);
  for (Schedule& schedule : schedules_) {
    schedule.assign_slots(options.keep_all_tensors);
    compile(schedule, choice_, options.strict ? OnFailure::fail : OnFailure::hand_over);
  }
}

void Executable::refuse_lost_device() const {
  fail(ErrorKind::backend,
       "backend '{}' cannot be used in a child of fork; load the model again there",
       device_->name());
}

std::unique_ptr<const Schedule> Executable::compile_excerpt(Graph excerpt) const {
  const FloatMode standard;
  run_passes(excerpt, {});
  auto schedule = std::make_unique<Schedule>(std::move(excerpt));
  schedule->assign_slots(false);
  const std::lock_guard lock(compiling_);
  partition(*schedule, choice_);
  compile(*schedule, choice_, OnFailure::hand_over);
  return schedule;
}

std::vector<Support> query_support(const Module& source, const BackendChoice& choice,
                                   const Options& options) {
  const auto budget = std::make_shared<MemoryBudget>(SettledLimits(options.limits, source).memory);
  const MemoryBudget::Scope charging(budget);
  const FloatMode standard;
  const std::optional<Module> customized = with_custom_operators(source, options);
  std::vector<Support> all;
  for (const Schedule& schedule : segmented(customized ? *customized : source, options)) {
    std::ranges::move(ask_every_backend(schedule, choice), std::back_inserter(all));
  }
  return all;
}

}  // namespace veery
