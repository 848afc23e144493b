#include "api/graph_builder/draft.h"

#include <atomic>
#include <cmath>

#include "ops/checks.h"

namespace veery::builder {
namespace {

Scope new_scope(size_t index) {
  static std::atomic<uint64_t> count = 0;
  return {.graph = {.index = static_cast<int>(index)}, .id = ++count};
}

template <class T>
void truncate(std::vector<T>& list, size_t size) {
  list.erase(list.begin() + static_cast<ptrdiff_t>(size), list.end());
}

bool could_be_a_shape(const TensorView& tensor) {
  return ops::is_index(tensor) && tensor.byte_size() <= Constant::kSmallBytes;
}

}  // namespace

void check_type(const TensorType& type) {
  const Quantization& quantization = type.quantization;
  require(type.dtype != DType::resource, "only variable() makes a resource");
  require(quantization.zero_points.size() == quantization.scales.size(),
          "{} scales come with {} zero points", quantization.scales.size(),
          quantization.zero_points.size());
  if (!type.quantized()) return;
  require(is_integer(type.dtype), "{} cannot be quantized", type.dtype);
  for (const float scale : quantization.scales) {
    require(scale > 0 && std::isnormal(scale), "a scale cannot be {}", scale);
  }
  const IntegerRange range = range_of(type.dtype);
  for (const int32_t point : quantization.zero_points) {
    require(point >= range.lowest && point <= range.highest, "zero point {} is outside {}", point,
            type.dtype);
  }
}

Draft::Draft() : scopes_{new_scope(0)} {}

void Draft::require_outermost(std::string_view action) const {
  if (current_ != 0) fail(ErrorKind::invalid_argument, "cannot {} inside a callback", action);
}

std::optional<Shape> Draft::shape(ValueId id) {
  if (!scope().facts[id].has_shape) return std::nullopt;
  return scope().graph.values[id].shape;
}

void Draft::declare(ValueId id, const std::optional<Shape>& shape) {
  if (!shape) return;
  Value& value = scope().graph.values[id];
  check_shape(*shape);
  ops::check_quantization({&value.type, *shape});
  value.shape = *shape;
  value.shape_signature.assign(shape->begin(), shape->end());
  scope().facts[id].has_shape = true;
}

ValueId Draft::add_value(TensorType type, const Shape& shape, Facts facts) {
  check_shape(shape);
  if (facts.has_shape) ops::check_quantization({&type, shape});
  Graph& graph = scope().graph;
  const ValueId id = graph.add_value(std::move(type), shape);
  graph.values[id].shape_signature.assign(shape.begin(), shape.end());
  scope().facts.push_back(std::move(facts));
  return id;
}

ValueId Draft::add_constant(const TensorView& data, Facts facts) {
  const ValueId id = add_value(*data.type, data.shape, std::move(facts));
  // The copy owns the text of strings.
  const auto text = data.dtype() == DType::string ? std::make_shared<Tensor>(data) : nullptr;
  Buffer bytes(data.byte_size());
  std::copy_n((text ? text->view() : data).bytes(), bytes.size(), bytes.data());
  scope().graph.values[id].constant = Constant::in_memory(std::move(bytes), text);
  return id;
}

ValueId Draft::constant(const TensorView& data) {
  check_type(*data.type);
  return add_constant(data, {});
}

ValueId Draft::reals(TensorType type, const Shape& shape, std::span<const float> values) {
  check_type(type);
  const Tensor data(std::move(type), shape);
  assign_real_values(data.view(), values);
  return constant(data.view());
}

ValueId Draft::integers(std::vector<int64_t> values, std::optional<Shape> shape) {
  const TensorType type{DType::int64};
  return constant({&type, shape.value_or(Shape{std::ssize(values)}), values.data()});
}

ValueId Draft::handle(int slot, std::optional<TensorType> held) {
  const TensorType resource{DType::resource};
  return add_constant({&resource, {}, &slot}, {.held = std::move(held)});
}

int Draft::named_slot(const std::string& name) {
  const auto [entry, is_new] = named_slots_.try_emplace(name);
  if (is_new) entry->second = new_slot();
  return entry->second;
}

Ids Draft::add_operator(std::string_view name, const std::function<Ids()>& define) {
  const size_t graphs = scopes_.size();
  const size_t values = scope().facts.size();
  const size_t nodes = scope().graph.nodes.size();
  const auto origin = static_cast<int>(scope().graph.operator_names.size());
  scope().graph.operator_names.emplace_back(name);
  try {
    Ids outputs = in_context([&] { return scope().graph.describe(origin); }, define);
    for (size_t i = 0; i < outputs.size(); ++i) {
      scope().facts[outputs[i]].origin = origin;
      std::string& label = scope().graph.values[outputs[i]].name;
      if (!label.empty()) continue;
      label = fmt::format("{}_{}", name, origin);
      if (outputs.size() > 1) label += fmt::format("_{}", i);
    }
    return outputs;
  } catch (...) {
    truncate(scopes_, graphs);
    truncate(scope().facts, values);
    truncate(scope().graph.values, values);
    truncate(scope().graph.nodes, nodes);
    scope().graph.operator_names.pop_back();
    throw;
  }
}

std::optional<Tensor> Draft::known_data(ValueId id) {
  const Value& value = scope().graph.values[id];
  if (!value.constant) return scope().facts[id].data;
  if (value.constant->size() > Constant::kSmallBytes) return std::nullopt;
  return Tensor(TensorView{&value.type, value.shape, value.constant->load()->data()});
}

void Draft::infer(const Node& node, std::span<TensorView> results, std::span<Facts> facts) {
  const OpTraits& traits = node.op.traits();
  std::vector<TensorView> inputs = scope().graph.views(node.inputs);
  node.op.check({inputs, results});
  if (traits.dynamic) return;
  std::vector<std::optional<Tensor>> data(inputs.size());
  bool has_all_data = true;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (node.inputs[i] == kNoValue) continue;
    if (!shape(node.inputs[i])) return;
    if (const auto& known = data[i] = known_data(node.inputs[i])) {
      inputs[i].data = known->view().data;
    } else if (traits.is_shape_operand(i)) {
      return;
    } else {
      has_all_data = false;
    }
  }
  node.op.infer({inputs, results});
  for (Facts& known : facts) known.has_shape = true;

  // Arithmetic on shapes is done now too, so that what uses its results can be checked.
  if (traits.needs_host || !(has_all_data || traits.reads_only_shapes) ||
      !std::ranges::all_of(results, could_be_a_shape)) {
    return;
  }
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].data = facts[i].data.emplace(*results[i].type, results[i].shape).view().data;
  }
  node.op.evaluate({inputs, results});
}

Ids Draft::add_node(Op op, Ids inputs, const Types& types) {
  const auto origin = static_cast<int>(scope().graph.operator_names.size()) - 1;
  Node node{std::move(op), std::move(inputs), {}, origin};
  std::vector<TensorView> results;
  for (const TensorType& type : types) results.push_back({&type});
  std::vector<Facts> facts(types.size(), {.has_shape = false});
  infer(node, results, facts);
  for (size_t i = 0; i < types.size(); ++i) {
    node.outputs.push_back(add_value(types[i], results[i].shape, std::move(facts[i])));
  }
  return scope().graph.nodes.emplace_back(std::move(node)).outputs;
}

ValueId Draft::compute(Op op, const Ids& inputs, const std::optional<TensorType>& result) {
  return add_node(std::move(op), inputs, {result ? *result : type(inputs[0])})[0];
}

int Draft::add_subgraph(const Ids& arguments, bool keep_shapes,
                        const std::function<Ids(const Ids&)>& define) {
  const size_t outer = current_;
  const size_t index = current_ = scopes_.size();
  scopes_.push_back(new_scope(index));
  try {
    Ids parameters;
    for (const ValueId id : arguments) {
      const Value& value = scopes_[outer].graph.values[id];
      const Facts& facts = scopes_[outer].facts[id];
      parameters.push_back(add_value(value.type, keep_shapes ? value.shape : Shape{},
                                     {keep_shapes && facts.has_shape, facts.held}));
    }
    Ids results = define(parameters);
    scope().graph.inputs = std::move(parameters);
    scope().graph.outputs = std::move(results);
  } catch (...) {
    current_ = outer;
    throw;
  }
  current_ = outer;
  return static_cast<int>(index);
}

Module Draft::module() const {
  Module module{.state_count = state_count_};
  for (const Scope& scope : scopes_) {
    module.graphs.emplace_back(scope.graph).source_values = static_cast<int>(scope.facts.size());
  }
  return module;
}

}  // namespace veery::builder
