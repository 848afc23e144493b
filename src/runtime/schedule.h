// A graph cut into segments and divided among backends, whatever its shapes. Within a segment all
// shapes follow from those of its inputs, so one plan covers it. A size that depends on data, or a
// call to a subgraph, ends a segment.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/backend.h"
#include "veery/program.h"

namespace veery {

struct BackendRun {
  const Backend* backend = nullptr;
  std::vector<const Node*> nodes{};
  std::unique_ptr<const CompiledRun> compiled{};
};

struct Segment {
  std::span<const Node> nodes;
  // A lone node that sizes its own outputs or calls subgraphs. It has no plan and no runs.
  bool dynamic = false;
  std::vector<BackendRun> runs{};
  std::vector<ValueId> inputs{};        // Read here, and neither constant nor written here.
  std::vector<ValueId> keyed_inputs{};  // Those of them whose data decide the plan.
  std::vector<ValueId> outputs{};       // Written here, and needed later.
};

struct ValueRole {
  int slot = 0;          // Zero if it has none (see Location).
  bool early = false;    // Computed while planning, as it follows from shapes and constants.
  bool escapes = false;  // Needed outside the run that writes it.
};

struct Schedule {
  // `backends` is in order of preference, and its last one takes every node.
  Schedule(Graph source, std::span<const std::unique_ptr<const Backend>> backends,
           bool keep_source_values);
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;
  ~Schedule() = default;

  bool is_early(const Node& node) const {
    return !node.outputs.empty() && roles[node.outputs[0]].early;
  }

  Graph graph;
  std::vector<Segment> segments;
  std::vector<ValueRole> roles;  // By ValueId.
  int slot_count = 1;
  std::string_view fallback_name;
  std::vector<Placement> placements;  // By origin.
  // Keeps the constants that steps read in memory, so that running never touches the file.
  std::vector<std::shared_ptr<const Buffer>> resident_constants;
};

}  // namespace veery
