#include "runtime/partition.h"

#include <algorithm>
#include <map>

#include "graph/fail.h"
#include "graph/memory_budget.h"
#include "ops/stand_in.h"

namespace veery {
namespace {

// Why a backend could not compile a node that it had taken.
using Failures = std::map<std::pair<const Node*, const Backend*>, std::string>;

std::optional<std::string> refusal(const Schedule& schedule, const Segment& segment,
                                   const Node& node, const Backend& backend,
                                   const BackendChoice& choice) {
  if (const auto* stand_in = node.op.as<ops::StandIn>()) return stand_in->reason;
  if (&backend == &choice.fallback()) return std::nullopt;
  if (segment.dynamic) return "its sizes depend on data";
  // A small file can state a huge constant, and a backend's answer may take memory in proportion.
  for (const ValueId id : node.inputs) {
    if (id == kNoValue || !schedule.graph.is_constant(id)) continue;
    in_context([&] { return schedule.graph.describe(node.origin); },
               [&] { MemoryBudget::require_size(schedule.graph.values[id].constant->size()); });
  }
  return backend.refusal(schedule.graph, node);
}

struct Decision {
  const Backend* backend = nullptr;
  int refused_by = 0;
  std::string reasons{};
};

Decision decide(const Schedule& schedule, const Segment& segment, const Node& node,
                const BackendChoice& choice, const Failures& failures) {
  Decision decision;
  for (const Backend* backend : choice.candidates(schedule.graph.index, node.origin)) {
    decision.backend = backend;
    const auto failure = failures.find({&node, backend});
    const std::optional<std::string> reason =
        failure != failures.end() ? failure->second
                                  : refusal(schedule, segment, node, *backend, choice);
    if (!reason) break;
    decision.reasons +=
        fmt::format("{}{}: {}", decision.refused_by++ == 0 ? "" : "; ", backend->name(), *reason);
  }
  return decision;
}

// A run that is the same as before stays compiled.
void reuse(std::span<std::shared_ptr<BackendRun>> runs,
           std::span<const std::shared_ptr<BackendRun>> earlier) {
  for (const auto& old : earlier) {
    const auto same = std::ranges::lower_bound(runs, old->nodes[0], {},
                                               [](const auto& run) { return run->nodes[0]; });
    if (same != runs.end() && (*same)->backend == old->backend && (*same)->nodes == old->nodes)
      *same = old;
  }
}

void divide(Schedule& schedule, const BackendChoice& choice, const Failures& failures) {
  const Graph& graph = schedule.graph;
  schedule.placements.clear();
  for (const std::string& name : graph.operator_names) {
    schedule.placements.push_back(
        {graph.index, static_cast<int>(schedule.placements.size()), name, "none", ""});
  }
  // An operator of several nodes is reported on the backend of the one that fell furthest.
  std::vector<int> furthest(graph.operator_names.size(), -1);
  for (Segment& segment : schedule.segments) {
    const auto earlier = std::exchange(segment.runs, {});
    for (const Node& node : segment.nodes) {
      if (schedule.is_early(node)) continue;
      Decision decision = decide(schedule, segment, node, choice, failures);
      if (decision.refused_by > furthest[node.origin]) {
        furthest[node.origin] = decision.refused_by;
        schedule.placements[node.origin].backend = decision.backend->name();
        schedule.placements[node.origin].reason = std::move(decision.reasons);
      }
      if (segment.dynamic) continue;
      if (segment.runs.empty() || segment.runs.back()->backend != decision.backend) {
        segment.runs.push_back(std::make_shared<BackendRun>(BackendRun{decision.backend}));
      }
      segment.runs.back()->nodes.push_back(&node);
    }
    reuse(segment.runs, earlier);
  }
}

template <class Visit>
void for_each_run(Schedule& schedule, const Visit& visit) {
  for (Segment& segment : schedule.segments) {
    for (const auto& run : segment.runs) visit(*run);
  }
}

void compile_run(const Graph& graph, BackendRun& run, Failures* failures) {
  try {
    if (!run.compiled) run.compiled = run.backend->compile(graph, run.nodes);
  } catch (const Error& error) {
    // A fault of the model or of its file is one on every backend.
    if (error.kind() != ErrorKind::backend && error.kind() != ErrorKind::unsupported) throw;
    if (failures == nullptr) {
      fail(error.kind(), "{} failed to compile {}: {}", run.backend->name(),
           graph.describe(run.nodes[0]->origin), error.what());
    }
    for (const Node* node : run.nodes) {
      (*failures)[{node, run.backend}] = fmt::format("failed to compile: {}", error.what());
    }
  }
}

void keep_unpacked_constants(Schedule& schedule, const BackendRun& run) {
  const Graph& graph = schedule.graph;
  for (const Node* node : run.nodes) {
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const ValueId id = node->inputs[i];
      if (id == kNoValue || !graph.is_constant(id) || run.compiled->has_packed(*node, i)) continue;
      schedule.resident_constants.push_back(graph.values[id].constant->load());
    }
  }
}

// Transfer::none where the runtime has nothing to do and nothing to say.
Transfer transfer_between(const Backend& from, const Backend& to, bool padded,
                          const BackendChoice& choice) {
  if (&from == &to || !from.works_in_host_memory() || !to.works_in_host_memory())
    return Transfer::none;
  if (padded || !choice.allows_import()) return Transfer::copy;
  const auto is_host = [&](const Backend& b) {
    return &b == &choice.fallback() || b.name() == "cpu";
  };
  return is_host(from) && is_host(to) ? Transfer::none : Transfer::import;
}

void connect_runs(Schedule& schedule, const BackendChoice& choice) {
  struct Use {
    const BackendRun* run = nullptr;
    bool padded = false;
  };
  std::vector<Use> writers(schedule.graph.values.size());
  for_each_run(schedule, [&](BackendRun& run) {
    std::map<ValueId, bool> foreign;  // And whether a reader here needs padding.
    for (const Node* node : run.nodes) {
      const bool padded = run.backend->needs_padding(*node);
      for (const ValueId id : node->inputs) {
        if (id == kNoValue) continue;
        schedule.roles[id].padded |= padded;
        if (writers[id].run == &run) continue;
        schedule.roles[id].escapes = true;
        if (writers[id].run != nullptr) foreign[id] |= padded;
      }
      for (const ValueId id : node->outputs) {
        schedule.roles[id].padded |= padded;
        writers[id] = {&run, padded};
      }
    }
    for (const auto& [id, padded] : foreign) {
      const Backend& from = *writers[id].run->backend;
      const Transfer transfer =
          transfer_between(from, *run.backend, padded || writers[id].padded, choice);
      if (transfer != Transfer::none) run.crossings.push_back({id, &from, transfer});
    }
  });
}

}  // namespace

void partition(Schedule& schedule, const BackendChoice& choice) {
  schedule.fallback_name = choice.fallback().name();
  divide(schedule, choice, {});
}

void compile(Schedule& schedule, const BackendChoice& choice, OnFailure on_failure) {
  for (Failures failures;;) {
    const size_t known = failures.size();
    for_each_run(schedule, [&](BackendRun& run) {
      const bool has_next = on_failure == OnFailure::hand_over && run.backend != &choice.fallback();
      compile_run(schedule.graph, run, has_next ? &failures : nullptr);
    });
    if (failures.size() == known) break;
    divide(schedule, choice, failures);
  }
  for_each_run(schedule, [&](const BackendRun& run) { keep_unpacked_constants(schedule, run); });
  connect_runs(schedule, choice);
}

std::vector<Support> ask_every_backend(const Schedule& schedule, const BackendChoice& choice) {
  std::vector<Support::Answer> all_yes;
  for (const auto& backend : choice.all()) all_yes.push_back({std::string(backend->name()), {}});
  std::vector<Support> operators;
  for (const std::string& name : schedule.graph.operator_names) {
    operators.push_back(
        {schedule.graph.index, static_cast<int>(operators.size()), name, false, all_yes});
  }
  for (const Segment& segment : schedule.segments) {
    for (const Node& node : segment.nodes) {
      if (schedule.is_early(node)) continue;
      Support& support = operators[node.origin];
      support.runs = true;
      for (size_t i = 0; i < support.answers.size(); ++i) {
        std::optional<std::string>& reason = support.answers[i].refusal;
        try {
          if (!reason) reason = refusal(schedule, segment, node, *choice.all()[i], choice);
        } catch (const Error& error) {
          if (error.kind() != ErrorKind::limit) throw;
          reason = error.what();
        }
      }
    }
  }
  return operators;
}

}  // namespace veery
