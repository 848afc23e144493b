// One session's view of one graph: the tensors that cross its segments' edges, and the plans that
// it last used. Everything else lives in the session's one arena, which is free between segments.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "runtime/executable.h"

namespace veery {

class Executor;

class Frame final : private Host {
 public:
  Frame(Executor& executor, const Schedule& schedule);

  // For the graph that a session runs: its inputs are the frame's own memory.
  void allocate_interface();
  void resize_input(ValueId input, const Shape& shape);
  // Nothing unless it has a slot with memory.
  std::optional<TensorView> in_slot(ValueId value);
  // One of the source's tensors that is a constant or in a slot.
  std::optional<TensorView> find(ValueId value);
  TensorView tensor(ValueId value);  // The same, or an error.
  // As last planned or computed.
  std::optional<Shape> shape(ValueId value);
  // The value lies in `memory`, which has a Buffer's slack, whenever it fits; else in the frame's.
  void lend(ValueId value, std::span<std::byte> memory, const Shape& shape);
  // Never throws: if there is no memory for the value's shape, it gets the declared one.
  void end_loan(ValueId value);
  bool overlaps_own_memory(std::span<const std::byte> memory) const;
  // Later runs also give slots to these, which nodes compute. What has a slot stays where it is.
  void keep_values(std::span<const ValueId> values);
  // Plans the leading segments, as far as their shapes depend on no data.
  void prepare();
  void run();
  // After a failed run: strings may point to text that is gone.
  void clear_computed_strings();

  // For a graph that a node calls, as Host::call.
  std::span<const TensorView> run_with(std::span<const TensorView> arguments);

  const Schedule& schedule() const { return *schedule_; }
  size_t memory_bytes() const;

 private:
  struct CurrentPlan {
    PlanKey key;
    std::shared_ptr<const Plan> plan;
    std::vector<std::any> states;
  };

  const Graph& graph() const { return schedule_->graph; }
  TensorView& slot(ValueId value) { return slots_[schedule_->roles[value].slot]; }
  const TensorView& allocate(ValueId value, const Shape& shape);
  void plan(size_t segment);
  void run_plan(CurrentPlan& current);
  void add_slots();
  void run_dynamic(const Node& node);

  const TensorView& allocate_output(size_t output, const Shape& shape) override;
  std::span<const TensorView> call(int subgraph, std::span<const TensorView> arguments) override;
  std::any& state(int64_t slot) override;
  std::string_view keep(std::string_view text) override;

  Executor& executor_;
  const Schedule* schedule_;
  std::unique_ptr<const Schedule> own_schedule_;  // Once it keeps more than the program does.
  std::vector<TensorView> slots_;
  std::vector<Buffer> slot_memory_;
  std::vector<std::span<std::byte>> lent_memory_;
  std::vector<CurrentPlan> plans_;  // By segment.
  std::set<std::shared_ptr<const Buffer>> constants_read_;
  // Kept between runs so that running allocates nothing.
  PlanKey key_;
  const Node* dynamic_node_ = nullptr;
  std::vector<TensorView> dynamic_inputs_;
  std::vector<TensorView> dynamic_outputs_;
  std::vector<TensorView> results_;
};

}  // namespace veery
