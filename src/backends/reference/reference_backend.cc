#include "backends/reference/reference_backend.h"

#include <memory>

#include "runtime/plan_builder.h"

namespace veery {
namespace {

class ReferenceStep final : public Step {
 public:
  ReferenceStep(PlanBuilder& builder, const Node& node)
      : op_(node.op), input_count_(node.inputs.size()) {
    for (const auto* ids : {&node.inputs, &node.outputs}) {
      for (const ValueId id : *ids) {
        operands_.push_back(builder.view(id));
        if (id != kNoValue) buffers_.push_back(builder.buffer(id));
      }
    }
    buffers_.push_back(builder.temporary(operands_.size() * sizeof(TensorView)));
  }

  std::span<const BufferId> buffers() const { return buffers_; }

  void run(const RunContext& context) const override {
    // Sessions share the step, so each fills in its addresses in a copy within its own arena.
    const std::span views(reinterpret_cast<TensorView*>(context.address(buffers_.back())),
                          operands_.size());
    std::ranges::uninitialized_copy(operands_, views);
    auto buffer = buffers_.begin();
    for (TensorView& view : views) {
      if (view.type != nullptr) view.data = context.address(*buffer++);
    }
    op_.evaluate({views.first(input_count_), views.subspan(input_count_)}, &context.host);
  }

 private:
  Op op_;
  size_t input_count_;
  std::vector<TensorView> operands_;
  std::vector<BufferId> buffers_;
};

class ReferenceRun final : public CompiledRun {
 public:
  explicit ReferenceRun(NodeRun nodes) : nodes_(nodes) {}

  void plan(PlanBuilder& builder) const override {
    for (const Node* node : nodes_) {
      auto step = std::make_unique<ReferenceStep>(builder, *node);
      const std::span buffers = step->buffers();
      builder.add(std::move(step), buffers,
                  {std::string(node->op.traits().name), {node}, builder.multiply_adds(*node)});
    }
  }

 private:
  NodeRun nodes_;
};

class ReferenceBackend final : public Backend {
 public:
  std::string_view name() const override { return "reference"; }
  std::optional<std::string> refusal(const Graph& /*graph*/, const Node& /*node*/) const override {
    return std::nullopt;
  }
  std::unique_ptr<const CompiledRun> compile(const Graph& /*graph*/, NodeRun nodes) const override {
    return std::make_unique<ReferenceRun>(nodes);
  }
};

}  // namespace

std::unique_ptr<const Backend> make_reference_backend() {
  return std::make_unique<ReferenceBackend>();
}

}  // namespace veery
