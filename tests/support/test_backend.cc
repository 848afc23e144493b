#include "support/test_backend.h"

#include <cstring>
#include <map>

#include "api/chosen_backends.h"
#include "graph/fail.h"
#include "ops/elementwise.h"
#include "runtime/plan_builder.h"

namespace veery::testing {
namespace {

struct FunctionStep final : Step {
  explicit FunctionStep(std::function<void(const RunContext&)> f) : function(std::move(f)) {}
  void run(const RunContext& context) const override { function(context); }
  std::function<void(const RunContext&)> function;
};

// Plans one run. With memory of its own, each session has a tensor there for each value.
class Planner {
 public:
  Planner(const TestBackend& traits, PlanBuilder& builder) : traits_(traits), builder_(builder) {}

  void add(const Node& node) {
    std::vector<BufferId> buffers;
    std::vector<Place> operands;
    for (const ValueId id : {node.inputs[0], node.inputs[1], node.outputs[0]}) {
      if (!traits_.has_own_memory) {
        operands.push_back(on_host(id));
        buffers.push_back(builder_.buffer(id));
        continue;
      }
      if (!states_.contains(id) && id != node.outputs[0])
        copy(id, "to", on_host(id), on_device(id));
      operands.push_back(on_device(id));
    }
    const auto compute = [operands, &node, &traits = traits_](const RunContext& context) {
      traits.on_step();
      const std::array inputs{operands[0](context), operands[1](context)};
      std::array outputs{operands[2](context)};
      node.op.evaluate({inputs, outputs});
    };
    builder_.add(std::make_unique<FunctionStep>(compute), buffers, {"binary", {&node}});
    const ValueId result = node.outputs[0];
    if (traits_.has_own_memory && builder_.escapes(result))
      copy(result, "from", on_device(result), on_host(result));
  }

 private:
  using Place = std::function<TensorView(const RunContext&)>;

  Place on_host(ValueId id) {
    return [view = builder_.view(id), buffer = builder_.buffer(id)](const RunContext& context) {
      return TensorView{view.type, view.shape, context.address(buffer)};
    };
  }

  Place on_device(ValueId id) {
    if (!states_.contains(id)) states_[id] = builder_.add_session_state();
    return [view = builder_.view(id), index = states_[id]](const RunContext& context) {
      std::any& state = context.states[index];
      if (!state.has_value()) state = Tensor(*view.type, view.shape);
      return std::any_cast<Tensor&>(state).view();
    };
  }

  void copy(ValueId id, const char* direction, const Place& from, const Place& to) {
    const auto step = [from, to](const RunContext& context) {
      std::memcpy(to(context).data, from(context).data, from(context).byte_size());
    };
    builder_.add(std::make_unique<FunctionStep>(step), std::array{builder_.buffer(id)},
                 {.kernel = fmt::format("copy tensor {} {} {}", id, direction, traits_.name),
                  .transfer = Transfer::copy});
  }

  const TestBackend& traits_;
  PlanBuilder& builder_;
  std::map<ValueId, int> states_;
};

struct TestRun final : CompiledRun {
  TestRun(const TestBackend& backend, NodeRun run) : traits(backend), nodes(run) {}
  void plan(PlanBuilder& builder) const override {
    Planner planner(traits, builder);
    for (const Node* node : nodes) planner.add(*node);
  }
  const TestBackend& traits;
  NodeRun nodes;
};

class Adapter final : public Backend {
 public:
  explicit Adapter(TestBackend traits) : traits_(std::move(traits)) {}

  std::string_view name() const override { return traits_.name; }
  bool works_in_host_memory() const override { return !traits_.has_own_memory; }
  bool needs_padding(const Node& /*node*/) const override { return traits_.needs_padding; }

  std::optional<std::string> refusal(const Graph& /*graph*/, const Node& node) const override {
    using Kind = ops::Binary::Kind;
    const auto* binary = node.op.as<ops::Binary>();
    if (binary == nullptr) return "not binary";
    if (binary->kind == Kind::add || (binary->kind == Kind::sub && traits_.takes_sub))
      return std::nullopt;
    return "not an add";
  }

  std::unique_ptr<const CompiledRun> compile(const Graph& /*graph*/, NodeRun nodes) const override {
    traits_.on_compile(nodes.size());
    return std::make_unique<TestRun>(traits_, nodes);
  }

 private:
  TestBackend traits_;
};

}  // namespace

Program program_with(const Model& model, const std::vector<TestBackend>& backends,
                     const Options& options) {
  Backends supplied;
  for (const TestBackend& traits : backends) supplied.push_back(std::make_unique<Adapter>(traits));
  return {model, choose_backends(options, std::move(supplied))};
}

Floats run(Session& session, const std::vector<Floats>& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) assign_real_values(session.input(i), inputs[i]);
  session.run();
  return real_values(session.output(0));
}

int result_of(const Model& model, int operator_index) {
  return model.operators().at(operator_index).outputs.at(0);
}

std::vector<std::string> backends_of(const Program& program) {
  std::vector<std::string> names;
  for (const Placement& placement : program.placements()) names.push_back(placement.backend);
  return names;
}

std::vector<std::string> transfers(Session& session) {
  std::vector<std::string> kernels;
  for (const StepProfile& step : session.profile()) {
    if (step.transfer == Transfer::none) continue;
    EXPECT_THAT(step.kernel,
                ::testing::StartsWith(step.transfer == Transfer::copy ? "copy " : "import "));
    kernels.push_back(step.kernel);
  }
  return kernels;
}

}  // namespace veery::testing
