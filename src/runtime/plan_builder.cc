#include "runtime/plan_builder.h"

#include <climits>
#include <cstring>

#include "graph/fail.h"
#include "graph/interruption.h"
#include "ops/multiply_adds.h"
#include "runtime/schedule.h"

namespace veery {
namespace {

class CopyStep final : public Step {
 public:
  CopyStep(BufferId from, BufferId to, size_t bytes) : from_(from), to_(to), bytes_(bytes) {}
  void run(const RunContext& context) const override {
    std::memcpy(context.address(to_), context.address(from_), bytes_);
  }

 private:
  BufferId from_;
  BufferId to_;
  size_t bytes_;
};

void count_live_bytes(std::span<const Lifetime> lifetimes, std::span<StepInfo> steps) {
  std::vector<size_t> ending(steps.size());
  for (const Lifetime& life : lifetimes) {
    if (life.bytes == 0) continue;
    steps[life.first_step].live_bytes += life.bytes;
    ending[life.last_step] += life.bytes;
  }
  for (size_t step = 1; step < steps.size(); ++step) {
    steps[step].live_bytes += steps[step - 1].live_bytes - ending[step - 1];
  }
}

}  // namespace

Plan PlanBuilder::build(const Schedule& schedule, const Segment& segment,
                        std::span<const TensorView> slots, int threads,
                        Interruption& interruption) {
  PlanBuilder builder(schedule, threads);
  for (const ValueId id : segment.inputs) {
    builder.state(id).view.shape = slots[schedule.roles[id].slot].shape;
  }
  for (const ValueId id : segment.keyed_inputs) {
    builder.state(id).view.data = slots[schedule.roles[id].slot].data;
  }
  std::vector<ops::Work> works;
  works.reserve(segment.nodes.size());
  for (const Node& node : segment.nodes) {
    in_context([&] { return schedule.graph.describe(node.origin); },
               [&] { works.push_back(builder.infer(node, interruption)); });
  }
  builder.admit(segment, works, interruption);
  for (const auto& run : segment.runs) builder.plan(*run);
  builder.backend_ = schedule.fallback_name;
  for (const ValueId id : segment.outputs) {
    if (schedule.roles[id].early) builder.publish_early_value(id);
  }
  std::ranges::sort(builder.plan_.shapes, {}, &std::pair<ValueId, Shape>::first);
  builder.lay_out();
  return std::move(builder.plan_);
}

const Graph& PlanBuilder::graph() const { return schedule_.graph; }

bool PlanBuilder::escapes(ValueId value) const { return schedule_.roles[value].escapes; }

PlanBuilder::ValueState& PlanBuilder::state(ValueId value) {
  const Value& declared = graph().values[value];
  const auto [entry, is_new] = values_.try_emplace(value, ValueState{{&declared.type}});
  ValueState& state = entry->second;
  if (is_new && declared.constant) {
    state.view.shape = declared.shape;
    if (declared.constant->is_in_memory()) state.view.data = declared.constant->load()->data();
  }
  return state;
}

TensorView PlanBuilder::view(ValueId value) {
  return value == kNoValue ? TensorView{} : state(value).view;
}

std::vector<TensorView> PlanBuilder::views(std::span<const ValueId> values) {
  std::vector<TensorView> result;
  result.reserve(values.size());
  for (const ValueId value : values) result.push_back(view(value));
  return result;
}

ops::Work PlanBuilder::infer(const Node& node, Interruption& interruption) {
  const bool early = schedule_.is_early(node);
  const OpTraits& traits = node.op.traits();
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const ValueId id = node.inputs[i];
    const bool needs_data = traits.is_shape_operand(i) || (early && !traits.reads_only_shapes);
    if (id == kNoValue || !needs_data || !graph().is_constant(id)) continue;
    ValueState& input = state(id);
    input.data = graph().values[id].constant->load();
    input.view.data = input.data->data();
  }
  const std::vector<TensorView> inputs = views(node.inputs);
  std::vector<TensorView> outputs = views(node.outputs);
  node.op.infer({inputs, outputs});
  const ops::Work work = ops::work_of(node.op, {inputs, outputs});
  if (early) {
    interruption.spend(work.in_reference);
    interruption.check();
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    ValueState& output = state(node.outputs[i]);
    if (early) {
      output.data = std::make_shared<Buffer>(outputs[i].byte_size());
      outputs[i].data = output.data->data();
    } else {
      MemoryBudget::require_size(outputs[i].byte_size());
    }
    output.view = outputs[i];
    plan_.shapes.emplace_back(node.outputs[i], outputs[i].shape);
  }
  if (early) {
    MemoryBudget::require_room(work.reference_bytes);
    node.op.evaluate({inputs, outputs});
  }
  return work;
}

// Before the backends plan, which itself takes longer for larger tensors.
void PlanBuilder::admit(const Segment& segment, std::span<const ops::Work> works,
                        const Interruption& interruption) {
  for (const auto& run : segment.runs) {
    const bool on_reference = run->backend->name() == schedule_.fallback_name;
    for (const Node* node : run->nodes) {
      const ops::Work& work = works[node - segment.nodes.data()];
      plan_.operations += on_reference ? work.in_reference : work.in_kernels;
      if (on_reference)
        plan_.reference_bytes = std::max(plan_.reference_bytes, work.reference_bytes);
      in_context([&] { return graph().describe(node->origin); },
                 [&] { interruption.foresee(plan_.operations); });
    }
  }
}

void PlanBuilder::plan(const BackendRun& run) {
  backend_ = run.backend->name();
  std::vector<std::pair<ValueId, BufferId>> originals;
  for (const auto& [value, from, transfer] : run.crossings) {
    StepInfo info{
        .kernel = fmt::format("{} tensor {} from {}",
                              transfer == Transfer::copy ? "copy" : "import", value, from->name()),
        .transfer = transfer,
        .backend = backend_};
    if (transfer == Transfer::import) {
      plan_.imports.emplace_back(plan_.steps.size(), std::move(info));
      continue;
    }
    const size_t bytes = view(value).byte_size();
    const std::array ends{buffer(value), temporary(bytes)};
    add(std::make_unique<CopyStep>(ends[0], ends[1], bytes), ends, std::move(info));
    originals.emplace_back(value, std::exchange(state(value).buffer, ends[1]));
  }
  const size_t first = plan_.steps.size();
  run.compiled->plan(*this);
  for (size_t step = first + 1; step < plan_.steps.size(); ++step) {
    plan_.step_infos[step].in_queue = !run.backend->works_in_host_memory();
  }
  for (const auto& [value, original] : originals) state(value).buffer = original;
}

void PlanBuilder::publish_early_value(ValueId value) {
  const BufferId from = buffer(value);
  const BufferId to = add_buffer({.slot = schedule_.roles[value].slot}, {});
  plan_.operations += ops::operations_over(std::array{view(value)});
  add(std::make_unique<CopyStep>(from, to, view(value).byte_size()), {}, {"copy"});
}

BufferId PlanBuilder::add_buffer(Location location, BufferState state) {
  plan_.locations.push_back(location);
  buffers_.push_back(state);
  return static_cast<BufferId>(buffers_.size() - 1);
}

BufferId PlanBuilder::buffer(ValueId value) {
  ValueState& known = state(value);
  if (known.buffer >= 0) return known.buffer;
  if (graph().is_constant(value)) known.data = graph().values[value].constant->load();
  const int slot = schedule_.roles[value].slot;
  if (schedule_.roles[value].early) plan_.early_bytes += known.view.byte_size();
  if (known.data) return known.buffer = fixed(known.data);
  if (slot != 0) return known.buffer = add_buffer({.slot = slot}, {});
  return known.buffer = temporary(known.view.byte_size());
}

BufferId PlanBuilder::temporary(size_t bytes) {
  return add_buffer({}, {.life = {bytes, INT_MAX, -1}, .in_arena = true});
}

BufferId PlanBuilder::fixed(std::shared_ptr<const Buffer> data) {
  return add_buffer({.fixed = plan_.fixed_buffers.emplace_back(std::move(data))->data()}, {});
}

// Also shortens the path, so that long chains of reshapes stay cheap.
BufferId PlanBuilder::root_of(BufferId buffer) {
  BufferId root = buffer;
  size_t offset = 0;
  for (; buffers_[root].whole >= 0; root = buffers_[root].whole) {
    offset += plan_.locations[root].offset;
  }
  while (buffer != root) {
    offset -= std::exchange(plan_.locations[buffer].offset, offset);
    buffer = std::exchange(buffers_[buffer].whole, root);
  }
  return root;
}

bool PlanBuilder::place(BufferId part, BufferId whole, size_t offset) {
  BufferState& placed = buffers_[part];
  if (!placed.in_arena || placed.whole >= 0 || root_of(whole) == part) return false;
  placed.whole = whole;
  plan_.locations[part].offset = offset;
  return true;
}

void PlanBuilder::add(std::unique_ptr<const Step> step, std::span<const BufferId> buffers,
                      StepInfo info) {
  const auto index = static_cast<int>(plan_.steps.size());
  for (const BufferId buffer : buffers) {
    Lifetime& life = buffers_[buffer].life;
    life = {life.bytes, std::min(life.first_step, index), index};
  }
  info.backend = backend_;
  plan_.steps.push_back(std::move(step));
  plan_.step_infos.push_back(std::move(info));
}

int64_t PlanBuilder::multiply_adds(const Node& node) {
  const std::vector<TensorView> inputs = views(node.inputs);
  std::vector<TensorView> outputs = views(node.outputs);
  return ops::multiply_adds(node.op, {inputs, outputs});
}

void PlanBuilder::lay_out() {
  const auto count = static_cast<BufferId>(buffers_.size());
  for (BufferId id = 0; id < count; ++id) {
    Lifetime& root = buffers_[root_of(id)].life;
    root.first_step = std::min(root.first_step, buffers_[id].life.first_step);
    root.last_step = std::max(root.last_step, buffers_[id].life.last_step);
  }
  std::vector<Lifetime> lifetimes;
  for (const BufferState& buffer : buffers_) {
    const bool needs_room = buffer.in_arena && buffer.whole < 0 && buffer.life.last_step >= 0;
    lifetimes.push_back(needs_room ? buffer.life : Lifetime{});
  }
  count_live_bytes(lifetimes, plan_.step_infos);
  const ArenaLayout layout = lay_out_arena(lifetimes);
  plan_.arena_bytes = layout.bytes;
  for (BufferId id = 0; id < count; ++id) {
    const BufferId root = root_of(id);
    Location& location = plan_.locations[id];
    location = {plan_.locations[root].fixed, plan_.locations[root].slot,
                location.offset + layout.offsets[root]};
  }
}

}  // namespace veery
