#include "backends/hexagon/steps.h"

#include "backends/hexagon/numbers.h"

namespace veery::hexagon {
namespace {

struct Part {
  BufferId buffer;
  size_t offset;
  size_t bytes;

  std::span<std::byte> in(const RunContext& context) const {
    return {context.address(buffer) + offset, bytes};
  }
};

class CopyStep final : public Step {
 public:
  CopyStep(Part from, Part to, DType dtype) : from_(from), to_(to), dtype_(dtype) {}
  void run(const RunContext& context) const override {
    convert(from_.in(context), to_.in(context).data(), dtype_);
  }

 private:
  Part from_;
  Part to_;
  DType dtype_;
};

class CallStep final : public Step {
 public:
  CallStep(std::shared_ptr<Device> device, CompiledPartition partition, Part inputs, Part outputs)
      : device_(std::move(device)),
        partition_(std::move(partition)),
        inputs_(inputs),
        outputs_(outputs) {}
  void run(const RunContext& context) const override {
    device_->run(partition_, inputs_.in(context), outputs_.in(context), context.interruption);
  }

 private:
  std::shared_ptr<Device> device_;
  CompiledPartition partition_;
  Part inputs_;
  Part outputs_;
};

Part message_for(PlanBuilder& builder, std::span<const ValueId> values) {
  size_t bytes = 0;
  for (const ValueId value : values) bytes += builder.view(value).byte_size();
  return {builder.temporary(bytes), 0, bytes};
}

void add_copies(PlanBuilder& builder, std::span<const ValueId> values, BufferId message,
                bool to_dsp) {
  size_t offset = 0;
  for (const ValueId value : values) {
    const TensorView view = builder.view(value);
    const Part tensor{builder.buffer(value), 0, view.byte_size()};
    const Part part{message, std::exchange(offset, offset + tensor.bytes), tensor.bytes};
    builder.add(
        std::make_unique<CopyStep>(to_dsp ? tensor : part, to_dsp ? part : tensor, view.dtype()),
        std::array{tensor.buffer, message},
        {.kernel = fmt::format("copy tensor {} {} hexagon", value, to_dsp ? "to" : "from"),
         .transfer = Transfer::copy});
  }
}

}  // namespace

void add_steps(PlanBuilder& builder, std::shared_ptr<Device> device, Lowered lowered,
               StepInfo call) {
  if (lowered.outputs.empty()) return;
  const Part inputs = message_for(builder, lowered.inputs);
  const Part outputs = message_for(builder, lowered.outputs);
  add_copies(builder, lowered.inputs, inputs.buffer, true);
  builder.add(
      std::make_unique<CallStep>(std::move(device), std::move(lowered.partition), inputs, outputs),
      std::array{inputs.buffer, outputs.buffer}, std::move(call));
  add_copies(builder, lowered.outputs, outputs.buffer, false);
}

}  // namespace veery::hexagon
