#include "runtime/schedule.h"

#include <algorithm>

#include "graph/fail.h"

namespace veery {
namespace {

bool is_dynamic(const Node& node) {
  return node.op.traits().dynamic || !node.op.subgraphs().empty();
}

void cut_into_segments(Schedule& schedule) {
  const Graph& graph = schedule.graph;
  std::vector<Segment>& segments = schedule.segments;
  std::vector<size_t> written_in(graph.values.size(), SIZE_MAX);
  const auto is_local = [&](ValueId id) { return written_in[id] == segments.size() - 1; };
  // Early integers of earlier segments become part of this one's key.
  const auto is_known = [&](ValueId id) {
    if (id == kNoValue) return true;
    const Value& value = graph.values[id];
    if (value.constant) return value.constant->size() <= Constant::kSmallBytes;
    const bool integer = value.type.dtype == DType::int32 || value.type.dtype == DType::int64;
    return schedule.roles[id].early && (integer || is_local(id));
  };
  const auto waits_for_data = [&](const Node& node) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      if (node.op.traits().is_shape_operand(i) && !is_known(id) && is_local(id)) return true;
    }
    return false;
  };

  for (const Node& node : graph.nodes) {
    const bool dynamic = is_dynamic(node);
    if (segments.empty() || segments.back().dynamic || dynamic || waits_for_data(node)) {
      segments.push_back({.nodes = {&node, size_t{0}}, .dynamic = dynamic});
    }
    Segment& segment = segments.back();
    segment.nodes = {segment.nodes.data(), segment.nodes.size() + 1};
    const OpTraits& traits = node.op.traits();
    const bool early = !traits.needs_host && !traits.has_effects &&
                       (traits.reads_only_shapes || std::ranges::all_of(node.inputs, is_known));
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      if (id == kNoValue || graph.is_constant(id) || is_local(id)) continue;
      segment.inputs.push_back(id);
      if (traits.is_shape_operand(i) || (early && !traits.reads_only_shapes)) {
        segment.keyed_inputs.push_back(id);
      }
    }
    for (const ValueId id : node.outputs) {
      written_in[id] = segments.size() - 1;
      schedule.roles[id].early = early;
    }
  }
  for (Segment& segment : segments) {
    for (std::vector<ValueId>* ids : {&segment.inputs, &segment.keyed_inputs}) {
      std::ranges::sort(*ids);
      ids->erase(std::unique(ids->begin(), ids->end()), ids->end());
    }
  }
}

void assign_slots(Schedule& schedule, bool keep_source_values) {
  const Graph& graph = schedule.graph;
  const auto give_slots = [&](std::span<const ValueId> ids) {
    for (const ValueId id : ids) {
      if (id == kNoValue || schedule.roles[id].slot != 0) continue;
      schedule.roles[id].slot = schedule.slot_count++;
      schedule.roles[id].escapes = true;
      if (graph.is_constant(id)) {
        schedule.resident_constants.push_back(graph.values[id].constant->load());
      }
    }
  };
  give_slots(graph.inputs);
  give_slots(graph.outputs);
  for (const Segment& segment : schedule.segments) {
    give_slots(segment.dynamic ? segment.nodes[0].inputs : segment.inputs);
  }
  for (Segment& segment : schedule.segments) {
    for (const Node& node : segment.nodes) {
      for (const ValueId& id : node.outputs) {
        if (segment.dynamic || (keep_source_values && id < graph.source_values)) {
          give_slots({&id, 1});
        }
        if (schedule.roles[id].slot != 0) segment.outputs.push_back(id);
      }
    }
  }
}

// An operator of several nodes is reported on the backend of the one that fell back.
void report(Placement& placement, std::string_view backend, const std::string& refusals) {
  if (!placement.reason.empty()) return;
  placement.backend = backend;
  placement.reason = refusals;
}

void partition(Schedule& schedule, std::span<const std::unique_ptr<const Backend>> backends) {
  for (Segment& segment : schedule.segments) {
    for (const Node& node : segment.nodes) {
      if (schedule.is_early(node)) continue;
      const Backend* chosen = backends.back().get();
      std::string refusals;
      for (const auto& backend : backends.first(backends.size() - 1)) {
        const std::optional<std::string> refusal =
            segment.dynamic ? "its sizes depend on data" : backend->refusal(schedule.graph, node);
        if (!refusal) {
          chosen = backend.get();
          break;
        }
        refusals +=
            fmt::format("{}{}: {}", refusals.empty() ? "" : "; ", backend->name(), *refusal);
      }
      report(schedule.placements[node.origin], chosen->name(), refusals);
      if (segment.dynamic) continue;
      if (segment.runs.empty() || segment.runs.back().backend != chosen) {
        segment.runs.push_back({chosen});
      }
      segment.runs.back().nodes.push_back(&node);
    }
  }
}

void mark_values_between_runs(Schedule& schedule) {
  std::vector<const BackendRun*> writer(schedule.graph.values.size());
  for (const Segment& segment : schedule.segments) {
    for (const BackendRun& run : segment.runs) {
      for (const Node* node : run.nodes) {
        for (const ValueId id : node->inputs) {
          if (id != kNoValue && writer[id] != &run) schedule.roles[id].escapes = true;
        }
        for (const ValueId id : node->outputs) writer[id] = &run;
      }
    }
  }
}

void compile(Schedule& schedule, BackendRun& run) {
  const Graph& graph = schedule.graph;
  run.compiled = run.backend->compile(graph, run.nodes);
  for (const Node* node : run.nodes) {
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const ValueId id = node->inputs[i];
      if (id == kNoValue || !graph.is_constant(id) || run.compiled->has_packed(*node, i)) continue;
      schedule.resident_constants.push_back(graph.values[id].constant->load());
    }
  }
}

}  // namespace

Schedule::Schedule(Graph source, std::span<const std::unique_ptr<const Backend>> backends,
                   bool keep_source_values)
    : graph(std::move(source)), roles(graph.values.size()), fallback_name(backends.back()->name()) {
  for (const std::string& name : graph.operator_names) {
    placements.push_back({graph.index, static_cast<int>(placements.size()), name, "none", ""});
  }
  cut_into_segments(*this);
  assign_slots(*this, keep_source_values);
  partition(*this, backends);
  mark_values_between_runs(*this);
  for (Segment& segment : segments) {
    for (BackendRun& run : segment.runs) compile(*this, run);
  }
}

}  // namespace veery
