// The calls of GraphBuilder that are no operation by name: tensors, control flow and the model.
#include "api/graph_builder/request.h"
#include "ops/branch.h"
#include "ops/control.h"
#include "ops/custom.h"
#include "ops/stand_in.h"

namespace veery {

using builder::Ids;
using Handle = GraphBuilder::Value;

// Translates between the user's values and the draft's ids.
class [[gnu::visibility("hidden")]] GraphBuilder::Impl
    : public builder::Draft{public : ValueId id(Value value){if (value.scope_ != scope().id){fail(
          ErrorKind::invalid_argument, "a value is used outside the builder or loop that made it");
}  // namespace veery
return value.index_;
}
template <class List>
Ids ids(const List& values) {
  Ids result;
  for (const std::optional<Value> value : values) result.push_back(value ? id(*value) : kNoValue);
  return result;
}
Value value(ValueId id) { return {scope().id, id}; }
Values values(const Ids& ids) {
  Values result;
  for (const ValueId id : ids) result.push_back(value(id));
  return result;
}
// Also of a callback that has returned.
const builder::Scope& scope_of(Value value) const {
  const auto found = std::ranges::find(scopes(), value.scope_, &builder::Scope::id);
  if (found == scopes().end())
    fail(ErrorKind::invalid_argument, "the value is not of this builder");
  return *found;
}

int define(const Ids& arguments, bool keep_shapes, const Function& function) {
  if (!function) fail(ErrorKind::invalid_argument, "a callback is empty");
  return add_subgraph(arguments, keep_shapes,
                      [&](const Ids& parameters) { return ids(function(values(parameters))); });
}

builder::Types output_types(int subgraph) const {
  const Graph& graph = scopes()[subgraph].graph;
  builder::Types types;
  for (const ValueId id : graph.outputs) types.push_back(graph.values[id].type);
  return types;
}

// Adds a node that gives the outputs of one of these subgraphs.
Ids add_caller(Op op, const Ids& inputs, const std::vector<int>& callees) {
  for (const int callee : callees) {
    require(output_types(callee) == output_types(callees[0]), "the branches give different types");
  }
  Ids outputs = add_node(std::move(op), inputs, output_types(callees[0]));
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto shape_in = [&](int callee) {
      const builder::Scope& inner = scopes()[callee];
      const ValueId id = inner.graph.outputs[i];
      require(!inner.facts[id].held, "only a loop can give a variable back");
      return inner.facts[id].has_shape ? std::optional(inner.graph.values[id].shape) : std::nullopt;
    };
    const auto agrees = [&](int callee) { return shape_in(callee) == shape_in(callees[0]); };
    if (std::ranges::all_of(callees, agrees)) declare(outputs[i], shape_in(callees[0]));
  }
  return outputs;
}

// An operator whose outputs only its user can describe.
Values add_foreign(const std::string& name, Op op, const Inputs& inputs,
                   const std::vector<TensorInfo>& outputs) {
  return values(add_operator(name, [&] {
    builder::Types types;
    for (const TensorInfo& output : outputs) builder::check_type(types.emplace_back(output.type));
    Ids results = add_node(std::move(op), ids(inputs), types);
    for (size_t i = 0; i < results.size(); ++i) {
      declare(results[i], outputs[i].shape);
      scope().graph.values[results[i]].name = outputs[i].name;
    }
    return results;
  }));
}
}
;

namespace {

BuiltOperator describe(const Graph& graph, int origin) {
  BuiltOperator result{graph.index, origin, graph.operator_names[origin]};
  auto node = std::ranges::lower_bound(graph.nodes, origin, {}, &Node::origin);
  for (; node != graph.nodes.end() && node->origin == origin; ++node) {
    result.primitives.emplace_back(node->op.traits().name);
  }
  return result;
}

bool has_name(const Graph& graph, std::span<const ValueId> ids, const std::string& name) {
  return std::ranges::any_of(ids, [&](ValueId id) { return graph.values[id].name == name; });
}

}  // namespace

GraphBuilder::GraphBuilder() : impl_(std::make_unique<Impl>()) {}
GraphBuilder::~GraphBuilder() = default;

Handle GraphBuilder::input(std::string name, TensorType type, const Shape& shape) {
  impl_->require_outermost("add an input");
  builder::check_type(type);
  Graph& graph = impl_->scope().graph;
  if (!name.empty() && has_name(graph, graph.inputs, name)) {
    fail(ErrorKind::invalid_argument, "there is an input '{}' already", name);
  }
  const ValueId id = graph.inputs.emplace_back(impl_->add_value(std::move(type), shape));
  graph.values[id].name = std::move(name);
  return impl_->value(id);
}

Handle GraphBuilder::constant(const TensorView& data) {
  return impl_->value(impl_->constant(data));
}

Handle GraphBuilder::constant(TensorType type, const Shape& shape,
                              const std::vector<float>& real_values) {
  return impl_->value(impl_->reals(std::move(type), shape, real_values));
}

Handle GraphBuilder::integers(const Integers& values) {
  return impl_->value(impl_->integers(values));
}

Handle GraphBuilder::apply(std::string_view operation, const Inputs& inputs,
                           const Attributes& attributes, const std::optional<TensorType>& type) {
  const builder::Types types = type ? builder::Types{*type} : builder::Types{};
  return impl_->value(
      add_operation(*impl_, operation, impl_->ids(inputs), attributes, types, true)[0]);
}

GraphBuilder::Values GraphBuilder::apply_all(std::string_view operation, const Inputs& inputs,
                                             const Attributes& attributes,
                                             const std::vector<TensorType>& types) {
  return impl_->values(
      add_operation(*impl_, operation, impl_->ids(inputs), attributes, types, false));
}

std::vector<std::string> GraphBuilder::operations() {
  std::vector<std::string> names;
  for (const auto& [name, operation] : builder::all_operations()) names.push_back(name);
  return names;
}

Handle GraphBuilder::variable(const TensorView& initial) {
  impl_->require_outermost("add a variable");
  return impl_->value(impl_->add_operator("variable", [&] {
    const int slot = impl_->new_slot();
    const int initializer = impl_->define({}, false, [&](const Values& /*none*/) {
      assign(impl_->value(impl_->handle(slot, *initial.type)), constant(initial));
      return Values{};
    });
    impl_->add_node(ops::CallOnce{initializer, impl_->new_slot()}, {}, {});
    return Ids{impl_->handle(slot, *initial.type)};
  })[0]);
}

GraphBuilder::Values GraphBuilder::while_loop(const Values& initial,
                                              const std::function<Value(const Values&)>& condition,
                                              const Function& body) {
  return impl_->values(impl_->add_operator("while", [&] {
    const Ids ids = impl_->ids(initial);
    const Function test = [&](const Values& values) { return Values{condition(values)}; };
    const ops::While loop{impl_->define(ids, false, condition ? test : nullptr),
                          impl_->define(ids, false, body)};
    ops::While::check_subgraphs(impl_->scope().graph.views(ids),
                                impl_->scopes()[loop.condition].graph,
                                impl_->scopes()[loop.body].graph);
    builder::Types types;
    for (const ValueId id : ids) types.push_back(impl_->type(id));
    require(impl_->output_types(loop.body) == types, "the body changes a value's quantization");
    Ids results = impl_->add_node(loop, ids, types);
    std::vector<builder::Facts>& facts = impl_->scope().facts;
    for (size_t i = 0; i < results.size(); ++i) facts[results[i]].held = facts[ids[i]].held;
    return results;
  }));
}

GraphBuilder::Values GraphBuilder::branch(Value choice, const Values& arguments,
                                          const std::vector<Function>& branches) {
  return impl_->values(impl_->add_operator("branch", [&] {
    require(!branches.empty(), "it has no branch");
    Ids ids = impl_->ids(arguments);
    ops::Branch op;
    for (const Function& function : branches)
      op.branches.push_back(impl_->define(ids, true, function));
    ids.insert(ids.begin(), impl_->id(choice));
    const Shape shape = impl_->shape(ids[0]).value_or(Shape{});
    require(shape.element_count() == 1, "the choice must have one element, not shape {}", shape);
    return impl_->add_caller(op, ids, op.branches);
  }));
}

GraphBuilder::Values GraphBuilder::call(const std::string& name, const Values& arguments,
                                        const Function& body) {
  return impl_->values(impl_->add_operator(name, [&] {
    const Ids ids = impl_->ids(arguments);
    const int callee = impl_->define(ids, true, body);
    return impl_->add_caller(ops::Call{callee}, ids, {callee});
  }));
}

GraphBuilder::Values GraphBuilder::custom(const std::string& name, const Inputs& inputs,
                                          const std::vector<TensorInfo>& outputs,
                                          CustomOperator function,
                                          std::span<const std::byte> options) {
  if (!function) fail(ErrorKind::invalid_argument, "custom operator '{}' has no function", name);
  const ops::Custom op{std::make_shared<const CustomOperator>(std::move(function)),
                       {options.begin(), options.end()},
                       outputs,
                       impl_->new_slot()};
  return impl_->add_foreign(name, op, inputs, outputs);
}

GraphBuilder::Values GraphBuilder::stand_in(const std::string& name, const Inputs& inputs,
                                            const std::vector<TensorInfo>& outputs,
                                            std::span<const std::byte> options) {
  const ops::StandIn op{"it is only a stand-in; give a function for it in custom_operators",
                        std::vector(options.begin(), options.end())};
  return impl_->add_foreign(name, op, inputs, outputs);
}

TensorInfo GraphBuilder::info(Value value) const {
  return static_cast<const TensorInfo&>(impl_->scope_of(value).graph.values[value.index_]);
}

std::optional<Shape> GraphBuilder::shape_of(Value value) const {
  if (!impl_->scope_of(value).facts[value.index_].has_shape) return std::nullopt;
  return info(value).shape;
}

BuiltOperator GraphBuilder::operator_of(Value value) const {
  const builder::Scope& scope = impl_->scope_of(value);
  const int origin = scope.facts[value.index_].origin;
  if (origin < 0) fail(ErrorKind::invalid_argument, "no operator makes an input or a constant");
  return describe(scope.graph, origin);
}

std::vector<BuiltOperator> GraphBuilder::operators() const {
  std::vector<BuiltOperator> all;
  for (const builder::Scope& scope : impl_->scopes()) {
    for (int origin = 0; origin < std::ssize(scope.graph.operator_names); ++origin) {
      all.push_back(describe(scope.graph, origin));
    }
  }
  return all;
}

Model GraphBuilder::build(const Values& outputs, const std::vector<std::string>& names) const {
  impl_->require_outermost("build the model");
  if (!names.empty() && names.size() != outputs.size()) {
    fail(ErrorKind::invalid_argument, "{} names do not fit {} outputs", names.size(),
         outputs.size());
  }
  Module module = impl_->module();
  Graph& graph = module.graphs[0];
  graph.outputs = impl_->ids(outputs);
  for (size_t i = 0; i < names.size(); ++i) {
    const ValueId id = graph.outputs[i];
    const std::span earlier = std::span(graph.outputs).first(i);
    if (has_name(graph, earlier, names[i])) {
      fail(ErrorKind::invalid_argument, "there is an output '{}' already", names[i]);
    }
    std::string& name = graph.values[id].name;
    if (name != names[i] &&
        std::ranges::count(earlier, id) + std::ranges::count(graph.inputs, id) > 0) {
      fail(ErrorKind::invalid_argument, "'{}' cannot be named '{}' too; copy it with identity",
           name, names[i]);
    }
    name = names[i];
  }
  return Model(std::move(module));
}

}  // namespace veery
