#include "veery/graph_builder.h"

#include <atomic>

#include "graph/graph.h"
#include "ops/checks.h"
#include "ops/control.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/product.h"
#include "ops/reduction.h"

namespace veery {
namespace {

ops::Window window_of(const WindowOptions& options) {
  const auto padding = options.same_padding ? ops::Padding::same : ops::Padding::given;
  return {{{options.stride[0], options.dilation[0], padding},
           {options.stride[1], options.dilation[1], padding}}};
}

ops::Clamp clamp_of(const ResultOptions& result) { return {result.low, result.high}; }

// Each list is in the order of the public enum.
ops::Unary::Kind kind_of(UnaryOp op) {
  using enum ops::Unary::Kind;
  return std::array{identity, abs,  neg,      square,     sqrt, rsqrt,      exp,
                    log,      tanh, logistic, hard_swish, gelu, logical_not}
      .at(static_cast<size_t>(op));
}

ops::Binary::Kind kind_of(BinaryOp op) {
  using enum ops::Binary::Kind;
  return std::array{add, sub, mul, div, min, max, pow, equal, less, logical_and, logical_or}.at(
      static_cast<size_t>(op));
}

ops::Reduce::Kind kind_of(ReduceOp op) {
  using enum ops::Reduce::Kind;
  return std::array{sum, mean, max, min, product, any, all}.at(static_cast<size_t>(op));
}

std::shared_ptr<const Constant> copy_of(const TensorView& data) {
  const auto copy = std::make_shared<Tensor>(data);  // Owns the text of strings.
  Buffer bytes(data.byte_size());
  std::copy_n(copy->view().bytes(), bytes.size(), bytes.data());
  return Constant::in_memory(std::move(bytes), data.dtype() == DType::string ? copy : nullptr);
}

}  // namespace

class GraphBuilder::Impl {
 public:
  using Inputs = std::vector<std::optional<Value>>;

  // What is known of a value beyond its type.
  struct Facts {
    bool has_shape = true;
    std::optional<TensorType> held{};  // By the variable that it names.
  };
  // A graph under construction.
  struct Scope {
    Graph graph{};
    std::vector<Facts> facts;
    uint64_t id = ++scope_count;
  };

  Impl() { scopes.emplace_back(); }

  Scope& scope() { return scopes.back(); }
  ValueId id(Value value) {
    if (value.scope_ != scope().id) {
      fail(ErrorKind::invalid_argument, "a value is used outside the builder or loop that made it");
    }
    return value.index_;
  }
  std::vector<ValueId> ids(const Values& values) {
    std::vector<ValueId> result;
    for (const Value value : values) result.push_back(id(value));
    return result;
  }
  TensorType type(Value value) { return scope().graph.values[id(value)].type; }
  Facts& facts(Value value) { return scope().facts[id(value)]; }

  Value add_value(TensorType type, const Shape& shape, Facts facts,
                  std::shared_ptr<const Constant> constant = nullptr) {
    check_shape(shape);
    if (facts.has_shape) ops::check_quantization({&type, shape});
    require(!type.quantized() || is_integer(type.dtype), "{} cannot be quantized", type.dtype);
    Graph& graph = scope().graph;
    const ValueId added = graph.add_value(std::move(type), shape, std::move(constant));
    graph.values[added].shape_signature.assign(shape.begin(), shape.end());
    graph.source_values = added + 1;
    scope().facts.push_back(std::move(facts));
    return {scope().id, added};
  }

  Value add_constant(const TensorView& data) {
    return add_value(*data.type, data.shape, {}, copy_of(data));
  }

  Value integers(Integers values) {
    const TensorType type{DType::int64};
    return add_constant({&type, {std::ssize(values)}, values.data()});
  }

  Values add_node(Op op, const Inputs& inputs, const std::vector<TensorType>& types) {
    Graph& graph = scope().graph;
    const std::string name(op.traits().name);
    Node node{std::move(op), {}, {}, static_cast<int>(graph.operator_names.size())};
    for (const auto& input : inputs) node.inputs.push_back(input ? id(*input) : kNoValue);
    std::vector<TensorView> results;
    for (const TensorType& type : types) results.push_back({&type});
    const bool has_shapes = in_context([&] { return std::string_view(name); },
                                       [&] { return check_and_infer(node, results); });
    Values outputs;
    for (const TensorView& result : results) {
      outputs.push_back(add_value(*result.type, result.shape, {has_shapes}));
    }
    node.outputs = ids(outputs);
    graph.operator_names.push_back(name);
    graph.nodes.push_back(std::move(node));
    return outputs;
  }

  // A node with one output, by default of its first input's type.
  Value compute(Op op, const Inputs& inputs, const std::optional<TensorType>& result = {}) {
    return add_node(std::move(op), inputs, {result ? *result : type(*inputs[0])})[0];
  }

  // Builds a subgraph whose inputs are like `values`, but for shapes that may change.
  int add_subgraph(const Values& values, const std::function<Values(const Values&)>& define) {
    std::vector<std::pair<TensorType, Facts>> parameters;
    for (const Value value : values)
      parameters.push_back({type(value), {false, facts(value).held}});
    scopes.emplace_back();
    try {
      Values arguments;
      for (auto& [type, facts] : parameters) arguments.push_back(add_value(type, {}, facts));
      scope().graph.inputs = ids(arguments);
      std::vector<ValueId> outputs = ids(define(arguments));
      scope().graph.outputs = std::move(outputs);
    } catch (...) {
      scopes.pop_back();
      throw;
    }
    Graph& graph = subgraphs.emplace_back(std::move(scope().graph));
    scopes.pop_back();
    return graph.index = static_cast<int>(subgraphs.size());
  }

  void require_outermost(std::string_view action) const {
    if (scopes.size() > 1) fail(ErrorKind::invalid_argument, "cannot {} inside a loop", action);
  }

  TensorType held_type(Value variable) {
    const std::optional<TensorType>& held = facts(variable).held;
    if (!held) fail(ErrorKind::invalid_argument, "the value is not a variable");
    return *held;
  }

  std::vector<Scope> scopes;     // The main graph, then the callbacks that are running.
  std::vector<Graph> subgraphs;  // Subgraph i + 1 of the module.
  int state_count = 0;

 private:
  static inline std::atomic<uint64_t> scope_count = 0;

  // Says whether the results' shapes are known.
  bool check_and_infer(const Node& node, std::span<TensorView> results) {
    const Graph& graph = scope().graph;
    std::vector<TensorView> views = graph.views(node.inputs);
    node.op.check({views, results});
    if (node.op.traits().dynamic) return false;
    for (size_t i = 0; i < views.size(); ++i) {
      const ValueId input = node.inputs[i];
      if (input != kNoValue && !scope().facts[input].has_shape) return false;
      // Shape operands are always constants from integers(), which stay in memory.
      if (node.op.traits().is_shape_operand(i)) {
        views[i].data = graph.values[input].constant->load()->data();
      }
    }
    node.op.infer({views, results});
    return true;
  }
};

using Handle = GraphBuilder::Value;

GraphBuilder::GraphBuilder() : impl_(std::make_unique<Impl>()) {}
GraphBuilder::~GraphBuilder() = default;

Handle GraphBuilder::input(std::string name, TensorType type, const Shape& shape) {
  impl_->require_outermost("add an input");
  const Value value = impl_->add_value(std::move(type), shape, {});
  Graph& graph = impl_->scope().graph;
  graph.values[value.index_].name = std::move(name);
  graph.inputs.push_back(value.index_);
  return value;
}

Handle GraphBuilder::constant(const TensorView& data) { return impl_->add_constant(data); }

Handle GraphBuilder::constant(TensorType type, const Shape& shape,
                              const std::vector<float>& real_values) {
  const Tensor data(std::move(type), shape);
  assign_real_values(data.view(), real_values);
  return constant(data.view());
}

Handle GraphBuilder::conv(Value input, Value weights, std::optional<Value> bias,
                          const WindowOptions& window, int groups, const ResultOptions& result) {
  return impl_->compute(ops::Conv{window_of(window), groups, clamp_of(result)},
                        {input, weights, bias}, result.type);
}

Handle GraphBuilder::matmul(Value a, Value b, std::optional<Value> bias,
                            const ResultOptions& result) {
  return impl_->compute(ops::MatMul{.clamp = clamp_of(result)}, {a, b, bias}, result.type);
}

Handle GraphBuilder::max_pool(Value input, std::array<int, 2> size, const WindowOptions& window) {
  return impl_->compute(ops::Pool{ops::Pool::Kind::max, size, window_of(window)}, {input});
}

Handle GraphBuilder::average_pool(Value input, std::array<int, 2> size,
                                  const WindowOptions& window) {
  return impl_->compute(ops::Pool{ops::Pool::Kind::average, size, window_of(window)}, {input});
}

Handle GraphBuilder::resize(Value input, std::array<int, 2> size, Interpolation interpolation) {
  const ops::Resize op{.bilinear = interpolation == Interpolation::bilinear,
                       .half_pixel_centers = true};
  return impl_->compute(op, {input, impl_->integers({size[0], size[1]})});
}

Handle GraphBuilder::unary(UnaryOp op, Value input, const ResultOptions& result) {
  return impl_->compute(ops::Unary{.kind = kind_of(op), .clamp = clamp_of(result)}, {input},
                        result.type);
}

Handle GraphBuilder::binary(BinaryOp op, Value a, Value b, const ResultOptions& result) {
  const bool compares = op == BinaryOp::equal || op == BinaryOp::less;
  return impl_->compute(ops::Binary{kind_of(op), clamp_of(result)}, {a, b},
                        compares && !result.type ? TensorType{DType::boolean} : result.type);
}

Handle GraphBuilder::cast(Value input, DType dtype) {
  return impl_->compute(ops::Cast{}, {input}, TensorType{dtype});
}

Handle GraphBuilder::reduce(ReduceOp op, Value input, const Integers& axes, bool keep_dims,
                            const std::optional<TensorType>& type) {
  return impl_->compute(ops::Reduce{kind_of(op), keep_dims}, {input, impl_->integers(axes)}, type);
}

Handle GraphBuilder::softmax(Value input, const std::optional<TensorType>& type) {
  return impl_->compute(ops::Softmax{}, {input}, type);
}

Handle GraphBuilder::reshape(Value input, const Integers& shape) {
  return impl_->compute(ops::Reshape{}, {input, impl_->integers(shape)});
}

Handle GraphBuilder::transpose(Value input, const Integers& permutation) {
  TensorType type = impl_->type(input);
  if (type.quantization.scales.size() > 1) {
    const auto is_scaled = [&](int64_t axis) {
      return ops::resolve_axis(axis, static_cast<int>(permutation.size())) ==
             type.quantization.axis;
    };
    type.quantization.axis =
        static_cast<int>(std::ranges::find_if(permutation, is_scaled) - permutation.begin());
  }
  return impl_->compute(ops::Transpose{}, {input, impl_->integers(permutation)}, type);
}

Handle GraphBuilder::slice(Value input, const Integers& begin, const Integers& size) {
  return impl_->compute(ops::Slice{}, {input, impl_->integers(begin), impl_->integers(size)});
}

Handle GraphBuilder::concat(const Values& inputs, int axis) {
  require(!inputs.empty(), "concat: there is nothing to join");
  return impl_->compute(ops::Concat{axis}, {inputs.begin(), inputs.end()});
}

Handle GraphBuilder::pad(Value input, const std::vector<std::array<int64_t, 2>>& paddings,
                         float fill) {
  const Tensor table({DType::int64}, {std::ssize(paddings), 2});
  auto to = table.view().as<int64_t>().begin();
  for (const auto& ends : paddings) to = std::ranges::copy(ends, to).out;
  return impl_->compute(ops::Pad{},
                        {input, constant(table.view()), constant(impl_->type(input), {}, {fill})});
}

Handle GraphBuilder::where(Value input) {
  return impl_->compute(ops::Where{}, {input}, TensorType{DType::int64});
}

Handle GraphBuilder::variable(const TensorView& initial) {
  impl_->require_outermost("add a variable");
  const TensorType resource{DType::resource};
  int32_t slot = impl_->state_count++;
  const auto handle = [&] {
    return impl_->add_value(resource, {}, {true, *initial.type}, copy_of({&resource, {}, &slot}));
  };
  const int initializer = impl_->add_subgraph({}, [&](const Values& /*none*/) {
    assign(handle(), constant(initial));
    return Values{};
  });
  impl_->add_node(ops::CallOnce{initializer, impl_->state_count++}, {}, {});
  return handle();
}

Handle GraphBuilder::read(Value variable) {
  return impl_->compute(ops::ReadVariable{}, {variable}, impl_->held_type(variable));
}

void GraphBuilder::assign(Value variable, Value value) {
  require(impl_->held_type(variable) == impl_->type(value), "a variable cannot change its type");
  impl_->add_node(ops::AssignVariable{}, {variable, value}, {});
}

GraphBuilder::Values GraphBuilder::while_loop(const Values& initial,
                                              const std::function<Value(const Values&)>& condition,
                                              const std::function<Values(const Values&)>& body) {
  const ops::While loop{
      impl_->add_subgraph(initial, [&](const Values& values) { return Values{condition(values)}; }),
      impl_->add_subgraph(initial, body)};
  std::vector<TensorType> types;
  for (const Value value : initial) types.push_back(impl_->type(value));
  ops::While::check_subgraphs(impl_->scope().graph.views(impl_->ids(initial)),
                              impl_->subgraphs[loop.condition - 1],
                              impl_->subgraphs[loop.body - 1]);
  Values results = impl_->add_node(loop, {initial.begin(), initial.end()}, types);
  for (size_t i = 0; i < results.size(); ++i) {
    impl_->facts(results[i]).held = impl_->facts(initial[i]).held;
  }
  return results;
}

Model GraphBuilder::build(const Values& outputs) const {
  impl_->require_outermost("build the model");
  Module module{{impl_->scope().graph}, {}, impl_->state_count};
  module.graphs[0].outputs = impl_->ids(outputs);
  module.graphs.insert(module.graphs.end(), impl_->subgraphs.begin(), impl_->subgraphs.end());
  return Model(std::move(module));
}

}  // namespace veery
