// A graph cut into segments and divided among backends, whatever its shapes. Within a segment all
// shapes follow from those of its inputs, so one plan covers it. A size that depends on data, or a
// call to a subgraph, ends a segment.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/backend.h"
#include "runtime/plan_cache.h"
#include "veery/program.h"

namespace veery {

// A value that a run takes from another backend, where neither copies it by itself.
struct Crossing {
  ValueId value = kNoValue;
  const Backend* from = nullptr;
  Transfer transfer = Transfer::none;
};

struct BackendRun {
  const Backend* backend = nullptr;
  std::vector<const Node*> nodes{};
  std::unique_ptr<const CompiledRun> compiled{};
  std::vector<Crossing> crossings{};
};

struct Segment {
  std::span<const Node> nodes;
  // A lone node that sizes its own outputs or calls subgraphs. It has no plan and no runs.
  bool dynamic = false;
  std::vector<std::shared_ptr<BackendRun>> runs{};
  std::vector<ValueId> inputs{};        // Read here, and neither constant nor written here.
  std::vector<ValueId> keyed_inputs{};  // Those of them whose data decide the plan.
  std::vector<ValueId> outputs{};       // Written here, and needed later.
};

struct ValueRole {
  int slot = 0;                // Zero if it has none (see Location).
  bool early = false;          // Computed while planning, as it follows from shapes and constants.
  bool escapes = false;        // Needed outside the run that writes it.
  bool sized_by_data = false;  // A dynamic segment writes it.
  bool padded = false;         // A node that reads or writes it cannot import memory.
};

struct Schedule {
  // Only cuts the graph into segments; assign_slots() and partition.h do the rest.
  explicit Schedule(Graph source);
  // Shares the graph and compiled runs of `base`, and keeps its slots, but adds some for `kept`.
  Schedule(const Schedule& base, std::span<const ValueId> kept);
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;
  ~Schedule() = default;

  void assign_slots(bool keep_source_values);

  bool is_early(const Node& node) const {
    return !node.outputs.empty() && roles[node.outputs[0]].early;
  }

  std::shared_ptr<const Graph> shared_graph;
  const Graph& graph;
  std::vector<Segment> segments;
  std::vector<ValueRole> roles;  // By ValueId.
  int slot_count = 1;
  std::string_view fallback_name;
  std::vector<Placement> placements;  // By origin.
  // Keeps the constants that steps read in memory, so that running never touches the file.
  std::vector<std::shared_ptr<const Buffer>> resident_constants;
  mutable PlanCache plans;
};

}  // namespace veery
