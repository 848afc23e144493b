#include "backends/hexagon/hexagon_backend.h"

#include <set>

#include "backends/hexagon/emulator.h"
#include "backends/hexagon/routine.h"
#include "backends/hexagon/steps.h"
#include "runtime/packed_constants.h"

namespace veery {
namespace hexagon {
namespace {

using WeightStore = PackedConstants<Packing, Weights>;

// Throws `unsupported`, with the reason, if there is no routine for the node.
Routine take(const Graph& graph, const Node& node) {
  for (const auto* ids : {&node.inputs, &node.outputs}) {
    for (const TensorView& view : graph.views(*ids)) {
      require_supported(view.type == nullptr || view.byte_size() <= kMostTensorBytes,
                        "no kernel for tensors of over {} bytes", kMostTensorBytes);
    }
  }
  for (const auto family :
       {take_product, take_pool, take_unary, take_binary, take_softmax, take_movement}) {
    if (std::optional<Routine> routine = family(graph, node)) return std::move(*routine);
  }
  fail(ErrorKind::unsupported, "no {} kernel", node.op.traits().name);
}

class HexagonRun final : public CompiledRun {
 public:
  HexagonRun(std::shared_ptr<Device> device, const Graph& graph, NodeRun nodes, WeightStore& store)
      : device_(std::move(device)), graph_(graph), nodes_(nodes) {
    for (const Node* node : nodes) {
      Taken& taken = taken_.emplace_back(Taken{take(graph, *node)});
      const auto packed = [&](size_t input, const Packing& packing) {
        const Value& constant = graph.values[node->inputs[input]];
        return in_context(
            [&] { return graph.describe(node->origin); },
            [&] { return store.of(constant, packing, [&] { return pack(constant, packing); }); });
      };
      for (size_t i = 0; i < node->inputs.size(); ++i) {
        if (i == 1 && taken.routine.packing) {
          taken.weights = packed(i, *taken.routine.packing);
        } else if (has_packed(*node, i)) {
          constants_[node->inputs[i]] = packed(i, {});
        }
      }
    }
  }

  bool has_packed(const Node& node, size_t input) const override {
    const ValueId id = node.inputs[input];
    return id != kNoValue && graph_.is_constant(id) && !node.op.traits().is_shape_operand(input) &&
           size_of(graph_.values[id].type.dtype) == 1;
  }

  void plan(PlanBuilder& builder) const override {
    Lowering lowering(builder, constants_);
    const auto has_elements = [&](ValueId id) { return lowering.shape(id).element_count() > 0; };
    StepInfo call{.nodes = {nodes_.begin(), nodes_.end()}};
    std::set<std::string_view> named;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      const Node& node = *nodes_[i];
      const Taken& taken = taken_[i];
      if (std::ranges::none_of(node.outputs, has_elements)) continue;
      in_context([&] { return graph_.describe(node.origin); },
                 [&] { taken.routine.lower(lowering, node, taken.weights); });
      call.multiply_adds += builder.multiply_adds(node);
      if (!named.insert(taken.routine.name).second) continue;
      call.kernel.append(call.kernel.empty() ? "" : "+").append(taken.routine.name);
    }
    add_steps(builder, device_, std::move(lowering).finish(), std::move(call));
  }

 private:
  struct Taken {
    Routine routine;
    WeightsPointer weights{};
  };

  std::shared_ptr<Device> device_;
  const Graph& graph_;
  NodeRun nodes_;
  std::vector<Taken> taken_;  // By node.
  Constants constants_;
};

class HexagonBackend final : public Backend {
 public:
  explicit HexagonBackend(Target target) : device_(std::make_shared<Device>(std::move(target))) {}

  std::string_view name() const override { return "hexagon"; }
  bool works_in_host_memory() const override { return false; }
  bool survives_fork() const override { return true; }

  std::optional<std::string> refusal(const Graph& graph, const Node& node) const override {
    try {
      take(graph, node);
      return std::nullopt;
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::unique_ptr<const CompiledRun> compile(const Graph& graph, NodeRun nodes) const override {
    return std::make_unique<HexagonRun>(device_, graph, nodes, store_);
  }

 private:
  std::shared_ptr<Device> device_;
  mutable WeightStore store_;  // A backend compiles one program, on one thread.
};

}  // namespace
}  // namespace hexagon

std::unique_ptr<const Backend> make_hexagon_backend() {
  return make_hexagon_backend(hexagon::emulated_by(hexagon::find_emulator()));
}

std::unique_ptr<const Backend> make_hexagon_backend(hexagon::Target target) {
  return std::make_unique<hexagon::HexagonBackend>(std::move(target));
}

}  // namespace veery
