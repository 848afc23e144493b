#include "runtime/schedule.h"

#include <algorithm>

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
      schedule.roles[id].sized_by_data = dynamic;
    }
  }
  for (Segment& segment : segments) {
    for (std::vector<ValueId>* ids : {&segment.inputs, &segment.keyed_inputs}) {
      std::ranges::sort(*ids);
      ids->erase(std::unique(ids->begin(), ids->end()), ids->end());
    }
  }
}

void give_slots(Schedule& schedule, std::span<const ValueId> ids) {
  for (const ValueId id : ids) {
    if (id == kNoValue || schedule.roles[id].slot != 0) continue;
    schedule.roles[id].slot = schedule.slot_count++;
    schedule.roles[id].escapes = true;
    if (schedule.graph.is_constant(id)) {
      schedule.resident_constants.push_back(schedule.graph.values[id].constant->load());
    }
  }
}

void list_segment_outputs(Schedule& schedule) {
  for (Segment& segment : schedule.segments) {
    segment.outputs.clear();
    for (const Node& node : segment.nodes) {
      std::ranges::copy_if(node.outputs, std::back_inserter(segment.outputs),
                           [&](ValueId id) { return schedule.roles[id].slot != 0; });
    }
  }
}

}  // namespace

Schedule::Schedule(Graph source)
    : shared_graph(std::make_shared<Graph>(std::move(source))),
      graph(*shared_graph),
      roles(graph.values.size()) {
  cut_into_segments(*this);
}

Schedule::Schedule(const Schedule& base, std::span<const ValueId> kept)
    : shared_graph(base.shared_graph),
      graph(*shared_graph),
      segments(base.segments),
      roles(base.roles),
      slot_count(base.slot_count),
      fallback_name(base.fallback_name),
      resident_constants(base.resident_constants) {
  give_slots(*this, kept);
  list_segment_outputs(*this);
}

void Schedule::assign_slots(bool keep_source_values) {
  give_slots(*this, graph.inputs);
  give_slots(*this, graph.outputs);
  for (const Segment& segment : segments) {
    give_slots(*this, segment.dynamic ? segment.nodes[0].inputs : segment.inputs);
  }
  for (const Node& node : graph.nodes) {
    for (const ValueId& id : node.outputs) {
      if (roles[id].sized_by_data || (keep_source_values && id < graph.source_values)) {
        give_slots(*this, {&id, 1});
      }
    }
  }
  list_segment_outputs(*this);
}

}  // namespace veery
