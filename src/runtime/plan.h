// A segment of a graph at one set of input shapes: its steps, and where each buffer lies. A plan
// holds no session's addresses, so all sessions share it.
#pragma once

#include <algorithm>
#include <any>
#include <memory>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "runtime/thread_pool.h"
#include "veery/profile.h"

namespace veery {

class Interruption;

using BufferId = int32_t;

// A slot is a tensor that a session holds outside the arena, because it crosses a segment's edge.
// Slot 0 is the arena itself.
struct Location {
  std::byte* fixed = nullptr;  // For constants; otherwise `slot` applies.
  int slot = 0;
  size_t offset = 0;
};

struct RunContext {
  const Location* locations;
  const TensorView* slots;
  ThreadPool& threads;
  Host& host;
  std::any* states;  // See PlanBuilder::add_session_state.
  bool profiling;    // A step that only queues its work must then wait for it.
  // A long step may return unfinished once this says to stop; the run then ends after it.
  Interruption& interruption;

  std::byte* address(BufferId buffer) const {
    const Location& at = locations[buffer];
    return (at.fixed != nullptr ? at.fixed : slots[at.slot].bytes()) + at.offset;
  }
};

class Step {
 public:
  virtual ~Step() = default;
  virtual void run(const RunContext& context) const = 0;
};

struct StepInfo {
  std::string kernel;
  std::vector<const Node*> nodes;
  int64_t multiply_adds = 0;
  Transfer transfer = Transfer::none;
  std::string_view backend{};  // The runtime fills in the rest.
  size_t live_bytes = 0;       // Of the arena.
  bool in_queue = false;  // Earlier steps may still be at work, so a run cannot stop before it.
};

struct Plan {
  std::vector<std::unique_ptr<const Step>> steps;
  std::vector<StepInfo> step_infos;
  // For profiles alone: each comes before the step of that index, and does nothing.
  std::vector<std::pair<size_t, StepInfo>> imports;
  std::vector<Location> locations;  // By BufferId.
  std::vector<std::shared_ptr<const Buffer>> fixed_buffers;
  std::vector<std::pair<ValueId, Shape>> shapes;  // Of all that it computes, sorted by value.
  size_t arena_bytes = 0;
  int state_count = 0;
  double operations = 0;       // Of one run, as max_operations counts them.
  size_t reference_bytes = 0;  // The most that a reference step allocates while it runs.
  size_t early_bytes = 0;      // Of the fixed buffers that were computed for this plan.

  const Shape* shape_of(ValueId value) const {
    const auto found =
        std::ranges::lower_bound(shapes, value, {}, &std::pair<ValueId, Shape>::first);
    return found != shapes.end() && found->first == value ? &found->second : nullptr;
  }
};

}  // namespace veery
