#include "runtime/frame.h"

#include <cstring>

#include "graph/fail.h"
#include "graph/types.h"
#include "runtime/executor.h"

namespace veery {

Frame::Frame(Executor& executor, const Schedule& schedule)
    : executor_(executor),
      schedule_(schedule),
      slots_(schedule.slot_count),
      slot_memory_(schedule.slot_count),
      plans_(schedule.segments.size()) {
  for (ValueId id = 0; id < std::ssize(graph().values); ++id) {
    if (schedule.roles[id].slot == 0) continue;
    const Value& value = graph().values[id];
    slot(id) = {&value.type, value.shape,
                value.constant ? value.constant->load()->data() : nullptr};
  }
}

const TensorView& Frame::allocate(ValueId value, const Shape& shape) {
  TensorView& view = slot(value);
  Buffer& memory = slot_memory_[schedule_.roles[value].slot];
  const size_t bytes = TensorView{view.type, shape}.byte_size();
  if (memory.data() == nullptr || bytes > memory.size()) memory = Buffer::zeroed(bytes);
  view = {view.type, shape, memory.data()};
  return view;
}

void Frame::allocate_interface() {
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

TensorView Frame::tensor(ValueId value) {
  const Value& declared = graph().source_value(value);
  if (declared.constant) {
    const std::shared_ptr<const Buffer> data = declared.constant->load();
    if (std::ranges::find(constants_read_, data) == constants_read_.end()) {
      constants_read_.push_back(data);
    }
    return {&declared.type, declared.shape, data->data()};
  }
  if (schedule_.roles[value].slot == 0 || slot(value).data == nullptr) {
    fail(ErrorKind::invalid_argument,
         "tensor {} has no data: intermediate tensors are kept only when all tensors are, and "
         "only after a run",
         value);
  }
  return slot(value);
}

void Frame::plan(size_t segment_index) {
  const Segment& segment = schedule_.segments[segment_index];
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
  auto plan = executor_.executable().plan(schedule_, segment, key_, slots_);
  executor_.arena().reserve(plan->arena_bytes);
  for (size_t i = 0; i < segment.outputs.size(); ++i) {
    allocate(segment.outputs[i], plan->output_shapes[i]);
  }
  current.states.assign(plan->state_count, {});
  current.key = key_;
  current.plan = std::move(plan);
}

void Frame::prepare() {
  for (size_t i = 0; i < schedule_.segments.size(); ++i) {
    const Segment& segment = schedule_.segments[i];
    if (segment.dynamic || !segment.keyed_inputs.empty()) return;
    plan(i);
  }
}

void Frame::run() {
  for (size_t i = 0; i < schedule_.segments.size(); ++i) {
    const Segment& segment = schedule_.segments[i];
    if (!segment.dynamic) {
      plan(i);
      run_plan(plans_[i]);
    } else if (const Node& node = segment.nodes[0]; executor_.profiler() == nullptr) {
      run_dynamic(node);
    } else {
      const StepInfo info{.kernel = std::string(node.op.traits().name),
                          .nodes = {&node},
                          .backend = schedule_.fallback_name};
      executor_.profiler()->measure(graph(), info, [&] { run_dynamic(node); });
    }
  }
}

void Frame::run_plan(CurrentPlan& current) {
  const Plan& plan = *current.plan;
  slots_[0].data = executor_.arena().data();
  Profiler* profiler = executor_.profiler();
  const RunContext context{plan.locations.data(), slots_.data(),      executor_.threads(), *this,
                           current.states.data(), profiler != nullptr};
  size_t step = 0;
  const auto run_step = [&] { plan.steps[step]->run(context); };
  const auto describe_step = [&] {
    const std::vector<const Node*>& nodes = plan.step_infos[step].nodes;
    return nodes.empty() ? plan.step_infos[step].kernel : graph().describe(nodes[0]->origin);
  };
  in_context(describe_step, [&] {
    for (; step < plan.steps.size(); ++step) {
      if (profiler == nullptr) {
        run_step();
      } else {
        profiler->measure(graph(), plan.step_infos[step], run_step);
      }
    }
  });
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
               if (!node.op.traits().dynamic) {
                 node.op.infer(operands);
                 for (size_t i = 0; i < node.outputs.size(); ++i) {
                   allocate_output(i, operands.out(i).shape);
                 }
               }
               node.op.evaluate(operands, this);
             });
}

void Frame::clear_computed_strings() {
  for (const Segment& segment : schedule_.segments) {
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
  return dynamic_outputs_[output] = allocate(dynamic_node_->outputs[output], shape);
}

std::span<const TensorView> Frame::call(int subgraph, std::span<const TensorView> arguments) {
  return executor_.callee(subgraph).run_with(arguments);
}

std::any& Frame::state(int64_t slot) { return executor_.state(slot); }

std::string_view Frame::keep(std::string_view text) { return executor_.keep(text); }

}  // namespace veery
