#include <algorithm>
#include <limits>

#include "graph/fail.h"
#include "ops/elementwise.h"
#include "ops/work.h"
#include "passes/passes.h"

namespace veery {
namespace {

// Loading a deferred constant computes its inputs first, so a long chain of them would recurse
// deeply and repeat work.
constexpr int kMaxDeferredDepth = 4;
// A fill or broadcast that grows its inputs by more than this is cheaper to run than to store.
constexpr size_t kMaxGrowth = 32;
constexpr size_t kHarmlessBytes = size_t{1} << 20;

// A node together with its operands, so that it can be evaluated after the graph is gone.
struct Recipe {
  Op op;
  std::string description;
  std::vector<Value> inputs;  // One without a constant is an omitted input.
  std::vector<Value> outputs;
  MemoryCharge charge{};

  // Many nodes may read one tensor with a long name or many scales.
  Value copy_of(const Value& value) {
    charge.add(value.type.quantization.scales.size() * sizeof(int64_t));
    return {{.type = value.type, .shape = value.shape}, value.constant};
  }

  struct Bound {
    std::vector<std::shared_ptr<const Buffer>> loaded;
    std::vector<TensorView> inputs;
    std::vector<TensorView> outputs;
  };

  Bound bind(bool shape_operands_only) const {
    Bound bound;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Value& input = inputs[i];
      bound.inputs.push_back(input.constant ? TensorView{&input.type, input.shape} : TensorView{});
      if (!input.constant || (shape_operands_only && !op.traits().is_shape_operand(i))) continue;
      bound.inputs.back().data = bound.loaded.emplace_back(input.constant->load())->data();
    }
    for (const Value& output : outputs) bound.outputs.push_back({&output.type, output.shape});
    return bound;
  }

  ops::Work infer() {
    Bound bound = bind(true);
    op.infer({bound.inputs, bound.outputs});
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i].shape = bound.outputs[i].shape;
    return ops::work_of(op, {bound.inputs, bound.outputs});
  }

  // Returns the outputs that `given` has no address for.
  std::vector<Buffer> evaluate(std::span<std::byte* const> given) const {
    Bound bound = bind(false);
    std::vector<Buffer> results(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (given[i] == nullptr) results[i] = Buffer(bound.outputs[i].byte_size());
      bound.outputs[i].data = given[i] != nullptr ? given[i] : results[i].data();
    }
    in_context([&] { return description; }, [&] { op.evaluate({bound.inputs, bound.outputs}); });
    return results;
  }
};

size_t total_bytes(const std::vector<Value>& values) {
  size_t bytes = 0;
  for (const Value& value : values) bytes += TensorView{&value.type, value.shape}.byte_size();
  return bytes;
}

bool is_foldable(const Graph& graph, const Node& node) {
  const OpTraits& traits = node.op.traits();
  return !traits.needs_host && !traits.has_effects &&
         std::ranges::all_of(node.inputs,
                             [&](ValueId id) { return id == kNoValue || graph.is_constant(id); });
}

// Widened weights are read part by part, so that they never exist whole beside their packed form.
std::shared_ptr<const Constant> deferred(const std::shared_ptr<const Recipe>& recipe,
                                         size_t bytes) {
  const bool widens = recipe->op.as<ops::Unary>() != nullptr &&
                      recipe->inputs[0].type == TensorType{DType::float16} &&
                      recipe->outputs[0].type == TensorType{} &&
                      recipe->inputs[0].constant->is_readable();
  if (!widens) {
    return Constant::computed(bytes, [recipe](std::span<std::byte> whole) {
      recipe->evaluate(std::array{whole.data()});
    });
  }
  return Constant::readable(bytes, [recipe](size_t offset, std::span<std::byte> part) {
    ConstantReader halves(*recipe->inputs[0].constant);
    const Shape shape{std::ssize(part) / 4};
    const TensorView input{&recipe->inputs[0].type, shape,
                           const_cast<std::byte*>(halves.part(offset / 2, part.size() / 2))};
    TensorView output{&recipe->outputs[0].type, shape, part.data()};
    recipe->op.evaluate({{&input, 1}, {&output, 1}});
  });
}

struct Deferral {
  int depth = 0;          // Of the deferred steps behind a constant.
  double operations = 0;  // That each load of it takes.
  int readers = 0;
};

// Returns whether it did.
bool fold(Graph& graph, const Node& node, std::vector<Deferral>& deferrals,
          double& operations_left) {
  const auto recipe =
      std::make_shared<Recipe>(Recipe{node.op, graph.describe(node.origin), {}, {}});
  int depth = 1;
  double operations = 0;
  for (const ValueId id : node.inputs) {
    recipe->inputs.push_back(id == kNoValue ? Value{} : recipe->copy_of(graph.values[id]));
    if (id == kNoValue) continue;
    depth = std::max(depth, deferrals[id].depth + 1);
    operations += deferrals[id].operations;
  }
  for (const ValueId id : node.outputs)
    recipe->outputs.push_back(recipe->copy_of(graph.values[id]));
  const ops::Work work = recipe->infer();
  operations += work.in_reference;
  const size_t bytes = total_bytes(recipe->outputs);
  if (bytes > std::max(kHarmlessBytes, kMaxGrowth * total_bytes(recipe->inputs))) return false;

  const bool defers =
      bytes > Constant::kSmallBytes && node.outputs.size() == 1 && depth <= kMaxDeferredDepth;
  const double total = operations * (defers ? std::max(1, deferrals[node.outputs[0]].readers) : 1);
  if (total > operations_left) return false;
  MemoryBudget::require_room(work.reference_bytes);
  operations_left -= total;

  if (defers) {
    deferrals[node.outputs[0]].depth = depth;
    deferrals[node.outputs[0]].operations = operations;
    graph.values[node.outputs[0]].constant = deferred(recipe, bytes);
  } else {
    std::vector<Buffer> results = recipe->evaluate(std::vector<std::byte*>(node.outputs.size()));
    for (size_t i = 0; i < results.size(); ++i) {
      Value& value = graph.values[node.outputs[i]];
      const bool points_into_inputs = value.type.dtype == DType::string;
      value.constant =
          Constant::in_memory(std::move(results[i]), points_into_inputs ? recipe : nullptr);
    }
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    graph.values[node.outputs[i]].shape = recipe->outputs[i].shape;
  }
  return true;
}

}  // namespace

void fold_constants(Graph& graph, const PassOptions& options) {
  double unlimited = std::numeric_limits<double>::infinity();
  double& operations_left = options.folding_left != nullptr ? *options.folding_left : unlimited;
  std::vector<Deferral> deferrals(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++deferrals[id].readers;
    }
  }
  std::vector<Node> remaining;
  for (Node& node : graph.nodes) {
    try {
      if (is_foldable(graph, node) && fold(graph, node, deferrals, operations_left)) continue;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::cancelled) throw;
      // The node may be in a branch that never runs; if it does run, it reports the same error.
    }
    remaining.push_back(std::move(node));
  }
  graph.nodes = std::move(remaining);
}

}  // namespace veery
