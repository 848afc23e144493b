// What a backend sees and does while it plans: every shape is known, and it adds steps that name
// their buffers. The builder then places those buffers in the arena by their lifetimes.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "ops/work.h"
#include "runtime/arena.h"
#include "runtime/plan.h"

namespace veery {

struct BackendRun;
struct Schedule;
struct Segment;

class PlanBuilder {
 public:
  // `slots` gives the shapes of the segment's inputs, and the data of its keyed ones.
  static Plan build(const Schedule& schedule, const Segment& segment,
                    std::span<const TensorView> slots, int threads, Interruption& interruption);

  const Graph& graph() const;
  int threads() const { return threads_; }
  // Whether something outside the run being planned reads the value, from buffer(value).
  bool escapes(ValueId value) const;

  // Type and shape, and the data of small constants, shape operands and early values.
  TensorView view(ValueId value);
  std::vector<TensorView> views(std::span<const ValueId> values);

  BufferId buffer(ValueId value);
  BufferId temporary(size_t bytes);
  BufferId fixed(std::shared_ptr<const Buffer> data);

  // Makes `part` another name for the bytes at `offset` of `whole`. It fails, and returns false, if
  // `part` already has a place: a constant, a slot, or an earlier placement.
  bool place(BufferId part, BufferId whole, size_t offset);

  // `buffers` are all that the step reads or writes.
  void add(std::unique_ptr<const Step> step, std::span<const BufferId> buffers, StepInfo info);
  // An index into RunContext::states: a session's own, empty at first, and kept while the session
  // uses this plan.
  int add_session_state() { return plan_.state_count++; }
  // Zero unless it is a convolution or a matrix product.
  int64_t multiply_adds(const Node& node);

 private:
  struct ValueState {
    TensorView view;
    std::shared_ptr<const Buffer> data{};
    BufferId buffer = -1;
  };
  struct BufferState {
    Lifetime life;
    bool in_arena = false;
    BufferId whole = -1;  // What it is placed in, at Location::offset.
  };

  PlanBuilder(const Schedule& schedule, int threads) : schedule_(schedule), threads_(threads) {}

  ValueState& state(ValueId value);
  ops::Work infer(const Node& node, Interruption& interruption);
  void admit(const Segment& segment, std::span<const ops::Work> works,
             const Interruption& interruption);
  void plan(const BackendRun& run);
  void publish_early_value(ValueId value);
  BufferId add_buffer(Location location, BufferState state);
  BufferId root_of(BufferId buffer);
  void lay_out();

  const Schedule& schedule_;
  int threads_;
  std::string_view backend_;
  std::unordered_map<ValueId, ValueState> values_;
  std::vector<BufferState> buffers_;
  Plan plan_;
};

}  // namespace veery
