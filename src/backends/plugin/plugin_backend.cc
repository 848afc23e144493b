#include "backends/plugin/plugin_backend.h"

#include <deque>
#include <unordered_map>

#include "backends/plugin/description.h"
#include "graph/fail.h"
#include "runtime/plan_builder.h"

namespace veery {
namespace plugin {
namespace {

// What one call of compile() is offered, as veery/plugin.h says.
constexpr size_t kMostNodes = 64;
constexpr size_t kMostConstantBytes = size_t{64} << 20;

Description describe(const Graph& graph, const Node& node, std::vector<TensorView> views) {
  return {graph, node, operation_of(node.op).value_or(Operation{}), std::move(views)};
}

// A node with its declared shapes, and the data of those constants that are `wanted`.
struct Offer {
  template <class Wanted>
  Offer(const Graph& graph, const Node& node, const Wanted& wanted)
      : description(describe(graph, node, graph.views(operands_of(node)))) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == kNoValue) continue;
      const auto& constant = graph.values[node.inputs[i]].constant;
      if (!constant || !wanted(*constant)) continue;
      description.set_data(i, constants.emplace_back(constant->load())->data());
      bytes += constant->size();
    }
  }

  Description description;
  std::vector<std::shared_ptr<const Buffer>> constants;
  size_t bytes = 0;
};

// The nodes of one of the plugin's steps.
struct Group {
  NodeRun nodes;
  std::unique_ptr<void, void (*)(void*)> step;
};

class PluginStep final : public Step {
 public:
  struct Port {
    size_t node;
    size_t operand;
    BufferId buffer;
  };

  PluginStep(const VeeryPlugin& plugin, const Group& group, PlanBuilder& builder,
             std::vector<Port> ports)
      : plugin_(plugin),
        group_(group),
        graph_(builder.graph()),
        state_(builder.add_session_state()),
        ports_(std::move(ports)) {
    for (const Node* node : group.nodes) {
      for (TensorView& view : views_.emplace_back(builder.views(operands_of(*node))))
        view.data = nullptr;
    }
  }

  void run(const RunContext& context) const override {
    Call& call = call_in(context.states[state_]);
    for (const auto& [node, operand, buffer] : ports_) {
      call.descriptions[node].set_data(operand, context.address(buffer));
    }
    if (const char* reason = plugin_.run(group_.step.get(), call.nodes.data(), call.nodes.size())) {
      fail(ErrorKind::backend, "{} failed: {}", plugin_.name, reason);
    }
  }

 private:
  // Sessions share the step, so each fills in its addresses in descriptions of its own.
  struct Call {
    std::vector<Description> descriptions;
    std::vector<VeeryNode> nodes;
  };

  Call& call_in(std::any& state) const {
    if (const auto* made = std::any_cast<std::shared_ptr<Call>>(&state)) return **made;
    const auto call = std::make_shared<Call>();
    for (size_t i = 0; i < views_.size(); ++i) {
      call->descriptions.push_back(describe(graph_, *group_.nodes[i], views_[i]));
      call->nodes.push_back(call->descriptions.back().node());
    }
    state = call;
    return *call;
  }

  const VeeryPlugin& plugin_;
  const Group& group_;
  const Graph& graph_;
  int state_;
  std::vector<Port> ports_;
  std::vector<std::vector<TensorView>> views_;  // By node.
};

class PluginRun final : public CompiledRun {
 public:
  PluginRun(const VeeryPlugin& plugin, void* backend, const Graph& graph, NodeRun nodes)
      : plugin_(plugin) {
    std::deque<Offer> offers;
    size_t bytes = 0;
    while (!nodes.empty()) {
      while (offers.size() < std::min(nodes.size(), kMostNodes) && bytes < kMostConstantBytes) {
        bytes +=
            offers.emplace_back(graph, *nodes[offers.size()], [](const Constant&) { return true; })
                .bytes;
      }
      const size_t taken = add_group(backend, offers, nodes);
      for (size_t i = 0; i < taken; ++i, offers.pop_front()) bytes -= offers.front().bytes;
      nodes = nodes.subspan(taken);
    }
  }

  bool has_packed(const Node& /*node*/, size_t /*input*/) const override {
    return copies_constants();
  }

  void plan(PlanBuilder& builder) const override {
    std::unordered_map<ValueId, const Group*> last_readers;
    for (const Group& group : groups_) {
      for (const Node* node : group.nodes) {
        for (const ValueId id : node->inputs) last_readers[id] = &group;
      }
    }
    for (const Group& group : groups_) add_step(builder, group, last_readers);
  }

 private:
  bool copies_constants() const { return (plugin_.flags & VEERY_PLUGIN_COPIES_CONSTANTS) != 0; }

  size_t add_group(void* backend, const std::deque<Offer>& offers, NodeRun nodes) {
    std::vector<VeeryNode> offered;
    for (const Offer& offer : offers) offered.push_back(offer.description.node());
    size_t taken = 1;
    void* made = nullptr;
    if (const char* reason =
            plugin_.compile(backend, offered.data(), offered.size(), &taken, &made)) {
      fail(ErrorKind::backend, "{}", reason);
    }
    decltype(Group::step) step(made, plugin_.release);
    if (taken == 0 || taken > offered.size()) {
      fail(ErrorKind::backend, "it took {} of {} nodes", taken, offered.size());
    }
    groups_.push_back({nodes.first(taken), std::move(step)});
    return taken;
  }

  void add_step(PlanBuilder& builder, const Group& group,
                const std::unordered_map<ValueId, const Group*>& last_readers) const {
    std::vector<ValueId> internal;
    const auto needs_memory = [&](ValueId id) {
      if (id == kNoValue || std::ranges::count(internal, id) > 0) return false;
      return !builder.graph().is_constant(id) || !copies_constants();
    };
    StepInfo info{.nodes = {group.nodes.begin(), group.nodes.end()}};
    std::vector<PluginStep::Port> ports;
    std::vector<BufferId> buffers;
    for (size_t index = 0; index < group.nodes.size(); ++index) {
      const Node& node = *group.nodes[index];
      for (const ValueId id : node.outputs) {
        const auto reader = last_readers.find(id);
        if (!builder.escapes(id) && reader != last_readers.end() && reader->second == &group)
          internal.push_back(id);
      }
      const std::vector<ValueId> operands = operands_of(node);
      for (size_t i = 0; i < operands.size(); ++i) {
        if (needs_memory(operands[i]))
          ports.push_back({index, i, buffers.emplace_back(builder.buffer(operands[i]))});
      }
      info.kernel.append(index > 0 ? "+" : "")
          .append(operation_of(node.op).value_or(Operation{""}).name);
      info.multiply_adds += builder.multiply_adds(node);
    }
    builder.add(std::make_unique<PluginStep>(plugin_, group, builder, std::move(ports)), buffers,
                std::move(info));
  }

  const VeeryPlugin& plugin_;
  std::vector<Group> groups_;
};

class PluginBackend final : public Backend {
 public:
  explicit PluginBackend(std::shared_ptr<const VeeryPlugin> plugin) : plugin_(std::move(plugin)) {
    const char* reason = plugin_->open != nullptr ? plugin_->open(&backend_) : nullptr;
    if (reason != nullptr) fail(ErrorKind::backend, "{}", reason);
  }
  PluginBackend(const PluginBackend&) = delete;
  PluginBackend& operator=(const PluginBackend&) = delete;
  ~PluginBackend() override {
    if (plugin_->close != nullptr) plugin_->close(backend_);
  }

  std::string_view name() const override { return plugin_->name; }
  bool needs_padding(const Node& /*node*/) const override {
    return (plugin_->flags & VEERY_PLUGIN_NEEDS_PADDING) != 0;
  }

  std::optional<std::string> refusal(const Graph& graph, const Node& node) const override {
    const auto holds_strings = [&](ValueId id) {
      return graph.values[id].type.dtype == DType::string;
    };
    if (!operation_of(node.op) || std::ranges::any_of(node.outputs, holds_strings)) {
      return fmt::format("plugins are not offered this {}", node.op.traits().name);
    }
    const Offer offer(graph, node, [](const Constant& constant) {
      return constant.size() <= Constant::kSmallBytes;
    });
    const char* reason = plugin_->refusal(backend_, &offer.description.node());
    if (reason == nullptr) return std::nullopt;
    return reason;
  }

  std::unique_ptr<const CompiledRun> compile(const Graph& graph, NodeRun nodes) const override {
    return std::make_unique<PluginRun>(*plugin_, backend_, graph, nodes);
  }

 private:
  std::shared_ptr<const VeeryPlugin> plugin_;
  void* backend_ = nullptr;
};

}  // namespace
}  // namespace plugin

std::unique_ptr<const Backend> make_plugin_backend(std::shared_ptr<const VeeryPlugin> plugin) {
  return std::make_unique<plugin::PluginBackend>(std::move(plugin));
}

}  // namespace veery
