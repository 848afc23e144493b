#include "runtime/frame.h"

#include <cstring>

#include "graph/fail.h"
#include "graph/overlap.h"
#include "graph/types.h"
#include "ops/control.h"
#include "ops/custom.h"
#include "runtime/executor.h"
#include "runtime/flush_denormals.h"
#include "runtime/plan_builder.h"

namespace veery {

Frame::Frame(Executor& executor, const Schedule& schedule)
    : executor_(executor), schedule_(&schedule), plans_(schedule.segments.size()) {
  add_slots();
}

void Frame::add_slots() {
  const int known = std::max<int>(1, static_cast<int>(slots_.size()));
  slots_.resize(schedule_->slot_count);
  slot_memory_.resize(slots_.size());
  lent_memory_.resize(slots_.size());
  for (ValueId id = 0; id < std::ssize(graph().values); ++id) {
    if (schedule_->roles[id].slot < known) continue;
    const Value& value = graph().values[id];
    slot(id) = {&value.type, value.shape,
                value.constant ? value.constant->load()->data() : nullptr};
  }
}

void Frame::keep_values(std::span<const ValueId> values) {
  auto extended = std::make_unique<const Schedule>(*schedule_, values);
  // With this room, nothing below can fail.
  slots_.reserve(extended->slot_count);
  slot_memory_.reserve(extended->slot_count);
  lent_memory_.reserve(extended->slot_count);
  for (CurrentPlan& current : plans_) current.plan = nullptr;
  own_schedule_ = std::move(extended);
  schedule_ = own_schedule_.get();
  add_slots();
}

const TensorView& Frame::allocate(ValueId value, const Shape& shape) {
  const int index = schedule_->roles[value].slot;
  TensorView& view = slots_[index];
  const size_t bytes = TensorView{view.type, shape}.byte_size();
  if (const std::span lent = lent_memory_[index]; !lent.empty() && bytes <= lent.size()) {
    return view = {view.type, shape, lent.data()};
  }
  Buffer& memory = slot_memory_[index];
  if (memory.data() == nullptr || bytes > memory.size()) {
    const MemoryBudget::Scope charging(executor_.budget());
    memory = Buffer::zeroed(bytes);
  }
  return view = {view.type, shape, memory.data()};
}

void Frame::lend(ValueId value, std::span<std::byte> memory, const Shape& shape) {
  std::span<std::byte>& lent = lent_memory_[schedule_->roles[value].slot];
  const std::span before = std::exchange(lent, memory);
  try {
    allocate(value, shape);
  } catch (...) {
    lent = before;
    throw;
  }
}

void Frame::end_loan(ValueId value) {
  try {
    lend(value, {}, slot(value).shape);
  } catch (const std::exception&) {
    lend(value, {}, graph().values[value].shape);  // allocate_interface() made room for this.
    for (CurrentPlan& current : plans_) current.plan = nullptr;
  }
}

bool Frame::overlaps_own_memory(std::span<const std::byte> memory) const {
  return std::ranges::any_of(slot_memory_, [&](const Buffer& own) {
    return overlap(memory, {own.data(), own.size()});
  });
}

void Frame::allocate_interface() {
  size_t bytes = 0;
  for (const ValueId id : graph().inputs) bytes += slot(id).byte_size();
  in_context([] { return "the inputs"; }, [&] { MemoryBudget::require_room(bytes); });
  for (const auto* ids : {&graph().inputs, &graph().outputs}) {
    for (const ValueId id : *ids) {
      if (!graph().is_constant(id)) allocate(id, slot(id).shape);
    }
  }
}

void Frame::resize_input(ValueId input, const Shape& shape) {
  if (shape == slot(input).shape) return;
  check_shape(shape);
  const TensorView& view = allocate(input, shape);
  std::memset(view.data, 0, view.byte_size());
}

std::optional<TensorView> Frame::in_slot(ValueId value) {
  if (schedule_->roles[value].slot == 0 || slot(value).data == nullptr) return std::nullopt;
  return slot(value);
}

std::optional<TensorView> Frame::find(ValueId value) {
  const Value& declared = graph().source_value(value);
  if (declared.constant) {
    const MemoryBudget::Scope charging(executor_.budget());
    const FloatMode standard;
    const std::shared_ptr<const Buffer> data = declared.constant->load();
    constants_read_.insert(data);
    return TensorView{&declared.type, declared.shape, data->data()};
  }
  return in_slot(value);
}

TensorView Frame::tensor(ValueId value) {
  if (const std::optional<TensorView> found = find(value)) return *found;
  fail(ErrorKind::invalid_argument, "tensor {} has no data", value);
}

std::optional<Shape> Frame::shape(ValueId value) {
  if (const Value& declared = graph().source_value(value); declared.constant) return declared.shape;
  if (const std::optional<TensorView> found = find(value)) return found->shape;
  for (const CurrentPlan& current : plans_) {
    if (const Shape* shape = current.plan ? current.plan->shape_of(value) : nullptr) return *shape;
  }
  return std::nullopt;
}

void Frame::plan(size_t segment_index) {
  const Segment& segment = schedule_->segments[segment_index];
  key_.clear();
  for (const ValueId id : segment.inputs) {
    const Shape& shape = slot(id).shape;
    key_.push_back(shape.rank());
    for (const int64_t dim : shape) key_.push_back(dim);
  }
  for (const ValueId id : segment.keyed_inputs) {
    const size_t bytes = slot(id).byte_size();
    const size_t start = key_.size();
    key_.resize(start + bytes / sizeof(int64_t) + 1);
    std::memcpy(&key_[start], slot(id).data, bytes);
  }

  CurrentPlan& current = plans_[segment_index];
  if (current.plan && current.key == key_) return;
  current.plan = nullptr;  // Stays so if anything below fails.
  auto plan = schedule_->plans.plan(segment, key_, [&] {
    return PlanBuilder::build(*schedule_, segment, slots_, executor_.executable().threads(),
                              executor_.interruption());
  });
  executor_.arena().reserve(plan->arena_bytes);
  for (const ValueId id : segment.outputs) allocate(id, *plan->shape_of(id));
  MemoryBudget::require_room(plan->reference_bytes);
  current.states.assign(plan->state_count, {});
  current.key = key_;
  current.plan = std::move(plan);
}

void Frame::prepare() {
  for (size_t i = 0; i < schedule_->segments.size(); ++i) {
    const Segment& segment = schedule_->segments[i];
    if (segment.dynamic || !segment.keyed_inputs.empty()) return;
    plan(i);
  }
}

void Frame::run() {
  for (size_t i = 0; i < schedule_->segments.size(); ++i) {
    const Segment& segment = schedule_->segments[i];
    if (!segment.dynamic) {
      plan(i);
      run_plan(plans_[i]);
    } else if (const Node& node = segment.nodes[0]; executor_.profiler() == nullptr) {
      run_dynamic(node);
    } else {
      const StepInfo info{.kernel = std::string(node.op.traits().name),
                          .nodes = {&node},
                          .backend = schedule_->fallback_name};
      executor_.profiler()->measure(graph(), info, [&] { run_dynamic(node); });
    }
  }
}

void Frame::run_plan(CurrentPlan& current) {
  const Plan& plan = *current.plan;
  slots_[0].data = executor_.arena().data();
  Profiler* profiler = executor_.profiler();
  Interruption& interruption = executor_.interruption();
  interruption.spend(plan.operations);
  const RunContext context{plan.locations.data(), slots_.data(),       executor_.threads(), *this,
                           current.states.data(), profiler != nullptr, interruption};
  size_t step = 0;
  const auto run_step = [&] { plan.steps[step]->run(context); };
  const auto describe_step = [&] {
    const std::vector<const Node*>& nodes = plan.step_infos[step].nodes;
    return nodes.empty() ? plan.step_infos[step].kernel : graph().describe(nodes[0]->origin);
  };
  auto import = plan.imports.begin();
  const auto record_imports = [&] {
    for (; import != plan.imports.end() && import->first == step; ++import) {
      profiler->record(graph(), import->second, 0);
    }
  };
  in_context(describe_step, [&] {
    for (; step < plan.steps.size(); ++step) {
      if (interruption.must_stop() && !plan.step_infos[step].in_queue) interruption.check();
      if (profiler == nullptr) {
        run_step();
      } else {
        record_imports();
        profiler->measure(graph(), plan.step_infos[step], run_step);
      }
    }
  });
  if (interruption.is_cancelled()) interruption.check();  // The last step may be unfinished.
  if (profiler != nullptr) record_imports();
}

void Frame::run_dynamic(const Node& node) {
  dynamic_node_ = &node;
  dynamic_inputs_.clear();
  dynamic_outputs_.clear();
  for (const ValueId id : node.inputs) {
    dynamic_inputs_.push_back(id == kNoValue ? TensorView{} : slot(id));
  }
  for (const ValueId id : node.outputs) dynamic_outputs_.push_back({slot(id).type});
  const Operands operands{dynamic_inputs_, dynamic_outputs_};
  in_context([&] { return graph().describe(node.origin); },
             [&] {
               Interruption& interruption = executor_.interruption();
               interruption.spend(ops::operations_over(dynamic_inputs_));
               interruption.check();
               const Interruption::Loop loop(interruption, node.op.as<ops::While>() != nullptr);
               if (!node.op.traits().dynamic) {
                 node.op.infer(operands);
                 for (size_t i = 0; i < node.outputs.size(); ++i) {
                   allocate_output(i, operands.out(i).shape);
                 }
               }
               std::optional<FloatMode> callers;
               if (node.op.as<ops::Custom>() != nullptr) callers.emplace(executor_.callers_mode());
               node.op.evaluate(operands, this);
             });
}

void Frame::clear_computed_strings() {
  for (const Segment& segment : schedule_->segments) {
    for (const ValueId id : segment.outputs) {
      const TensorView& view = slot(id);
      if (view.dtype() != DType::string || view.data == nullptr) continue;
      std::ranges::fill(view.as<std::string_view>(), std::string_view());
    }
  }
}

std::span<const TensorView> Frame::run_with(std::span<const TensorView> arguments) {
  require(arguments.size() == graph().inputs.size(), "subgraph {} takes {} inputs, not {}",
          graph().index, graph().inputs.size(), arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    TensorView& parameter = slot(graph().inputs[i]);
    require(arguments[i].type != nullptr && arguments[i].dtype() == parameter.dtype(),
            "input {} of subgraph {} must be {}", i, graph().index, parameter.dtype());
    parameter = {parameter.type, arguments[i].shape, arguments[i].data};
  }
  run();
  results_.clear();
  for (const ValueId id : graph().outputs) results_.push_back(slot(id));
  return results_;
}

size_t Frame::memory_bytes() const {
  size_t bytes = 0;
  for (const Buffer& memory : slot_memory_) bytes += memory.size();
  return bytes;
}

const TensorView& Frame::allocate_output(size_t output, const Shape& shape) {
  check_shape(shape);
  const TensorView& view = allocate(dynamic_node_->outputs[output], shape);
  executor_.interruption().spend(ops::operations_over({&view, 1}));
  return dynamic_outputs_[output] = view;
}

std::span<const TensorView> Frame::call(int subgraph, std::span<const TensorView> arguments) {
  Interruption& interruption = executor_.interruption();
  const auto* loop = dynamic_node_->op.as<ops::While>();
  if (loop != nullptr && subgraph == loop->body) interruption.count_round();
  interruption.spend(ops::operations_to_pass(arguments.size()));
  interruption.check();
  return executor_.callee(subgraph).run_with(arguments);
}

std::any& Frame::state(int64_t slot) { return executor_.state(slot); }

std::string_view Frame::keep(std::string_view text) { return executor_.keep(text); }

}  // namespace veery
