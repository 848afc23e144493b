#include "backends/opencl/opencl_backend.h"

#include "backends/opencl/elementwise.h"
#include "backends/opencl/routine.h"
#include "graph/fail.h"
#include "runtime/packed_constants.h"

namespace veery {
namespace opencl {
namespace {

// Throws `unsupported`, with the reason, if there is no routine for the node.
Routine take(const NodeContext& context) {
  for (const auto* ids : {&context.node.inputs, &context.node.outputs}) {
    for (const ValueId id : *ids) {
      require_supported(
          id == kNoValue || context.graph.values[id].shape.element_count() <= kMostElements,
          "no kernel for tensors of over {} elements", kMostElements);
    }
  }
  for (const auto family : {take_depthwise, take_product, take_elementwise, take_movement,
                            take_pool, take_resize, take_reduce, take_softmax}) {
    if (std::optional<Routine> routine = family(context)) return std::move(*routine);
  }
  fail(ErrorKind::unsupported, "no {} kernel", context.node.op.traits().name);
}

using PackedWeights = PackedConstants<Packing, Memory>;

class OpenClRun final : public CompiledRun {
 public:
  OpenClRun(std::shared_ptr<Device> device, const Graph& graph, NodeRun nodes, Format floats,
            PackedWeights& packed)
      : device_(std::move(device)), nodes_(nodes), floats_(floats) {
    if (floats == kHalf) device_->kernel(kElementwise);  // It converts.
    for (const Node* node : nodes) {
      const NodeContext context{graph, *node, floats};
      Taken& taken = taken_[node] = {take(context)};
      for (const KernelName& name : taken.routine.kernels) device_->kernel(name);
      if (!taken.routine.packing) continue;
      const auto send = [&] {
        const Tensor weights = pack(context.input(1), *taken.routine.packing);
        return device_->read_only_copy({weights.view().bytes(), weights.view().byte_size()});
      };
      taken.weights =
          in_context([&] { return graph.describe(node->origin); },
                     [&] { return packed.of(context.input(1), *taken.routine.packing, send); });
    }
  }

  bool has_packed(const Node& node, size_t input) const override {
    return input == 1 && taken_.at(&node).weights;
  }

  void plan(PlanBuilder& builder) const override {
    Lowering lowering(builder, *device_, nodes_, floats_);
    while (lowering.advance()) {
      const Node& node = lowering.node();
      const Taken& taken = taken_.at(&node);
      in_context([&] { return builder.graph().describe(node.origin); },
                 [&] { taken.routine.lower(lowering, taken.weights); });
    }
    add_steps(builder, device_, lowering.finish());
  }

 private:
  struct Taken {
    Routine routine;
    Weights weights{};
  };

  std::shared_ptr<Device> device_;
  NodeRun nodes_;
  Format floats_;
  std::unordered_map<const Node*, Taken> taken_;
};

class OpenClBackend final : public Backend {
 public:
  OpenClBackend(std::shared_ptr<Device> device, Precision precision)
      : device_(std::move(device)), floats_(precision == Precision::float16 ? kHalf : kFloat) {}

  std::string_view name() const override { return "opencl"; }
  bool works_in_host_memory() const override { return false; }
  bool offers(Precision precision) const override {
    return precision == Precision::exact || precision == Precision::float16;
  }

  std::optional<std::string> refusal(const Graph& graph, const Node& node) const override {
    try {
      take({graph, node, floats_});
      return std::nullopt;
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::unique_ptr<const CompiledRun> compile(const Graph& graph, NodeRun nodes) const override {
    return std::make_unique<OpenClRun>(device_, graph, nodes, floats_, packed_);
  }

 private:
  std::shared_ptr<Device> device_;
  Format floats_;
  mutable PackedWeights packed_;  // A backend compiles one program, on one thread.
};

}  // namespace
}  // namespace opencl

std::unique_ptr<const Backend> make_opencl_backend(Precision precision) {
  return make_opencl_backend(opencl::Device::shared(), precision);
}

std::unique_ptr<const Backend> make_opencl_backend(std::shared_ptr<opencl::Device> device,
                                                   Precision precision) {
  return std::make_unique<opencl::OpenClBackend>(std::move(device), precision);
}

}  // namespace veery
