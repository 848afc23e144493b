#include "backends/plugin/operations.h"

#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/movement.h"
#include "ops/product.h"
#include "ops/reduction.h"

namespace veery::plugin {
namespace {

using Attribute = decltype(Operation::attributes)::value_type;

template <class... Numbers>
Attribute attribute(const char* name, Numbers... values) {
  return {name, {static_cast<double>(values)...}};
}

Attribute clamp_of(ops::Clamp clamp) { return attribute("clamp", clamp.low, clamp.high); }

template <class Kind>
const char* name_in(std::initializer_list<std::pair<Kind, const char*>> names, Kind kind) {
  const auto found = std::ranges::find(names, kind, &std::pair<Kind, const char*>::first);
  return found != names.end() ? found->second : nullptr;
}

Operation windowed(const char* name, const ops::Window& window, std::vector<Attribute> attributes) {
  const auto& [y, x] = window;
  attributes.insert(
      attributes.end(),
      {attribute("stride", y.stride, x.stride), attribute("dilation", y.dilation, x.dilation),
       attribute("same_padding", y.padding == ops::Padding::same, x.padding == ops::Padding::same),
       attribute("padding", y.before, y.after, x.before, x.after)});
  return {name, std::move(attributes)};
}

Operation describe(const ops::Unary& op) {
  using Kind = ops::Unary::Kind;
  return {name_in({{Kind::identity, "identity"},
                   {Kind::abs, "abs"},
                   {Kind::neg, "neg"},
                   {Kind::square, "square"},
                   {Kind::sqrt, "sqrt"},
                   {Kind::rsqrt, "rsqrt"},
                   {Kind::exp, "exp"},
                   {Kind::log, "log"},
                   {Kind::sin, "sin"},
                   {Kind::cos, "cos"},
                   {Kind::tanh, "tanh"},
                   {Kind::logistic, "logistic"},
                   {Kind::hard_swish, "hard_swish"},
                   {Kind::gelu, "gelu"},
                   {Kind::gelu_tanh, "gelu_tanh"},
                   {Kind::elu, "elu"},
                   {Kind::leaky_relu, "leaky_relu"},
                   {Kind::floor, "floor"},
                   {Kind::ceil, "ceil"},
                   {Kind::round, "round"}},
                  op.kind),
          {attribute("alpha", op.alpha), clamp_of(op.clamp)}};
}

Operation describe(const ops::Binary& op) {
  using Kind = ops::Binary::Kind;
  return {name_in({{Kind::add, "add"},
                   {Kind::sub, "sub"},
                   {Kind::mul, "mul"},
                   {Kind::div, "div"},
                   {Kind::min, "min"},
                   {Kind::max, "max"},
                   {Kind::squared_difference, "squared_difference"},
                   {Kind::prelu, "prelu"},
                   {Kind::pow, "pow"}},
                  op.kind),
          {clamp_of(op.clamp)}};
}

Operation describe(const ops::Reduce& op) {
  using Kind = ops::Reduce::Kind;
  return {name_in({{Kind::sum, "reduce_sum"},
                   {Kind::mean, "reduce_mean"},
                   {Kind::max, "reduce_max"},
                   {Kind::min, "reduce_min"},
                   {Kind::product, "reduce_product"}},
                  op.kind),
          {attribute("keep_dims", op.keep_dims)}};
}

Operation describe(const ops::Conv& op) {
  return windowed("conv", op.window, {attribute("groups", op.groups), clamp_of(op.clamp)});
}

Operation describe(const ops::TransposedConv& op) {
  return windowed("transposed_conv", op.window, {clamp_of(op.clamp)});
}

Operation describe(const ops::Pool& op) {
  using Kind = ops::Pool::Kind;
  return windowed(name_in({{Kind::max, "max_pool"}, {Kind::average, "average_pool"}}, op.kind),
                  op.window, {attribute("size", op.size[0], op.size[1]), clamp_of(op.clamp)});
}

Operation describe(const ops::MatMul& op) {
  return {"matmul", {attribute("transpose", op.transpose_a, op.transpose_b), clamp_of(op.clamp)}};
}

Operation describe(const ops::Resize& op) {
  return {op.bilinear ? "resize_bilinear" : "resize_nearest",
          {attribute("align_corners", op.align_corners),
           attribute("half_pixel_centers", op.half_pixel_centers)}};
}

Operation describe(const ops::Softmax& op) {
  return {op.log ? "log_softmax" : "softmax", {attribute("beta", op.beta)}};
}

Operation describe(const ops::Concat& op) { return {"concat", {attribute("axis", op.axis)}}; }
// The output's shape says all there is to say of these three.
Operation describe(const ops::Reshape& /*op*/) { return {"reshape"}; }
Operation describe(const ops::Squeeze& /*op*/) { return {"reshape"}; }
Operation describe(const ops::ExpandDims& /*op*/) { return {"reshape"}; }
Operation describe(const ops::Transpose& /*op*/) { return {"transpose"}; }
Operation describe(const ops::Slice& /*op*/) { return {"slice"}; }
Operation describe(const ops::Pad& /*op*/) { return {"pad"}; }

template <class First, class... Rest>
Operation describe_any_of(const Op& op) {
  if (const auto* primitive = op.as<First>()) return describe(*primitive);
  if constexpr (sizeof...(Rest) > 0) return describe_any_of<Rest...>(op);
  return {};
}

}  // namespace

std::optional<Operation> operation_of(const Op& op) {
  Operation operation =
      describe_any_of<ops::Unary, ops::Binary, ops::Reduce, ops::Conv, ops::TransposedConv,
                      ops::Pool, ops::MatMul, ops::Resize, ops::Softmax, ops::Concat, ops::Reshape,
                      ops::Squeeze, ops::ExpandDims, ops::Transpose, ops::Slice, ops::Pad>(op);
  if (operation.name == nullptr) return std::nullopt;
  return operation;
}

}  // namespace veery::plugin
