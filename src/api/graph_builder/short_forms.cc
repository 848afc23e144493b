// GraphBuilder's typed calls for the everyday operations.
#include "api/graph_builder/request.h"

namespace veery {
namespace {

using Handle = GraphBuilder::Value;

template <class Enum>
std::string word_for(Enum kind, std::string_view words) {
  return builder::split_words(words).at(static_cast<size_t>(kind));
}

Attributes with(Attributes attributes, const ResultOptions& result) {
  if (result.low != ResultOptions{}.low) attributes.emplace("low", result.low);
  if (result.high != ResultOptions{}.high) attributes.emplace("high", result.high);
  return attributes;
}

Attributes with(Attributes attributes, const WindowOptions& window) {
  const auto list = [](const auto& array) { return std::vector(array.begin(), array.end()); };
  require(!window.same_padding || window.padding == WindowOptions{}.padding,
          "a window cannot have both same_padding and its own");
  attributes.emplace("stride", list(window.stride));
  attributes.emplace("dilation", list(window.dilation));
  attributes.emplace("padding", window.same_padding ? Attribute("same") : list(window.padding));
  return attributes;
}

}  // namespace

Handle GraphBuilder::conv(Value input, Value weights, std::optional<Value> bias,
                          const WindowOptions& window, int groups, const ResultOptions& result,
                          ConvMethod method) {
  const Attributes own{{"groups", groups}, {"method", word_for(method, builder::kMethodWords)}};
  return apply("conv", {input, weights, bias}, with(with(own, window), result), result.type);
}

Handle GraphBuilder::matmul(Value a, Value b, std::optional<Value> bias,
                            const ResultOptions& result) {
  return apply("matmul", {a, b, bias}, with({}, result), result.type);
}

Handle GraphBuilder::max_pool(Value input, std::array<int, 2> size, const WindowOptions& window) {
  return apply("max_pool", {input}, with({{"size", {size[0], size[1]}}}, window));
}

Handle GraphBuilder::average_pool(Value input, std::array<int, 2> size,
                                  const WindowOptions& window) {
  return apply("average_pool", {input}, with({{"size", {size[0], size[1]}}}, window));
}

Handle GraphBuilder::resize(Value input, std::array<int, 2> size, Interpolation interpolation) {
  return apply("resize", {input, integers({size[0], size[1]})},
               {{"interpolation", word_for(interpolation, "nearest bilinear")}});
}

Handle GraphBuilder::unary(UnaryOp op, Value input, const ResultOptions& result) {
  return apply(word_for(op, builder::kUnaryWords), {input}, with({}, result), result.type);
}

Handle GraphBuilder::binary(BinaryOp op, Value a, Value b, const ResultOptions& result) {
  return apply(word_for(op, builder::kBinaryWords), {a, b}, with({}, result), result.type);
}

Handle GraphBuilder::cast(Value input, DType dtype) {
  return apply("cast", {input}, {}, TensorType{dtype});
}

Handle GraphBuilder::reduce(ReduceOp op, Value input, const Integers& axes, bool keep_dims,
                            const std::optional<TensorType>& type) {
  return apply(word_for(op, builder::kReduceWords), {input, integers(axes)},
               {{"keep_dims", keep_dims}}, type);
}

Handle GraphBuilder::softmax(Value input, const std::optional<TensorType>& type) {
  return apply("softmax", {input}, {}, type);
}

Handle GraphBuilder::reshape(Value input, const Integers& shape) {
  return apply("reshape", {input, integers(shape)});
}

Handle GraphBuilder::transpose(Value input, const Integers& permutation) {
  return apply("transpose", {input, integers(permutation)});
}

Handle GraphBuilder::slice(Value input, const Integers& begin, const Integers& size) {
  return apply("slice", {input, integers(begin), integers(size)});
}

Handle GraphBuilder::concat(const Values& inputs, int axis) {
  return apply("concat", {inputs.begin(), inputs.end()}, {{"axis", axis}});
}

Handle GraphBuilder::pad(Value input, const std::vector<std::array<int64_t, 2>>& paddings,
                         float fill) {
  const Tensor table({DType::int64}, {std::ssize(paddings), 2});
  auto to = table.view().as<int64_t>().begin();
  for (const auto& ends : paddings) to = std::ranges::copy(ends, to).out;
  return apply("pad", {input, constant(table.view()), constant(info(input).type, {}, {fill})});
}

Handle GraphBuilder::where(Value input) { return apply("where", {input}); }

Handle GraphBuilder::read(Value variable) { return apply("read_variable", {variable}); }

void GraphBuilder::assign(Value variable, Value value) {
  apply_all("assign_variable", {variable, value});
}

}  // namespace veery
