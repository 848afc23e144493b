#include "ops/compositions.h"

#include "graph/fail.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/reduction.h"

namespace veery::ops {
namespace {

using U = Unary::Kind;
using B = Binary::Kind;

const TensorType kFloat{DType::float32};

}  // namespace

ValueId shape_of(Composer& graph, ValueId id) {
  return graph.compute(ShapeOf{}, {id}, {DType::int32});
}

ValueId dimensions(Composer& graph, ValueId id, int first, int last) {
  return graph.compute(
      Slice{}, {shape_of(graph, id), graph.integers({first}), graph.integers({last - first})},
      {DType::int32});
}

ValueId joined(Composer& graph, const Composer::Inputs& parts) {
  return graph.compute(Concat{}, parts, {DType::int32});
}

ValueId reshaped(Composer& graph, ValueId id, const Composer::Inputs& parts) {
  const ValueId shape = joined(graph, parts);
  return graph.compute(Reshape{}, {id, shape}, graph.type(id));
}

ValueId depthwise_weights(Composer& graph, ValueId weights) {
  TensorType type = graph.type(weights);
  require_supported(type.quantization.scales.size() <= 1 || type.quantization.axis == 3,
                    "the weights' scales must run along their last axis");
  type.quantization.axis = 0;
  return graph.compute(Transpose{}, {weights, graph.integers({3, 1, 2, 0})}, std::move(type));
}

ValueId best_scores(Composer& graph, ValueId scores, int classes) {
  const TensorType type = graph.type(scores);
  // scores[..., -classes:] leaves out the background, if it is there.
  const ValueId begin = graph.integers({0, -classes});
  const ValueId of_classes = graph.compute(StridedSlice{.end_mask = 0b10, .ellipsis_mask = 0b01},
                                           {scores, begin, begin, graph.integers({1, 1})}, type);
  const ValueId best =
      graph.compute(Reduce{Reduce::Kind::max}, {of_classes, graph.integers({-1})}, type);
  return type.dtype == DType::float32 ? best : graph.compute(Unary{}, {best}, kFloat);
}

void add_stack(Composer& graph, Composer::Inputs parts, int axis, ValueId output) {
  const ValueId axis_value = graph.integers({axis});
  for (ValueId& part : parts) {
    part = graph.compute(ExpandDims{}, {part, axis_value}, graph.type(part));
  }
  graph.add(Concat{axis}, std::move(parts), {output});
}

ValueId image_borders(Composer& graph, ValueId spatial) {
  const Composer::Inputs inputs{spatial, graph.integers({1, 1, 0, 0}), graph.zero_like(spatial)};
  return graph.compute(Pad{}, inputs, graph.type(spatial));
}

ValueId padded_image(Composer& graph, ValueId input, ValueId spatial_borders) {
  const Composer::Inputs inputs{input, image_borders(graph, spatial_borders),
                                graph.zero_like(input)};
  return graph.compute(Pad{}, inputs, graph.type(input));
}

void add_l2_normalization(Composer& graph, ValueId input, int axis, ValueId output) {
  const TensorType type = graph.type(input);
  if (type.quantized()) {
    // The scale cancels out, and a tiny one would vanish when squared.
    const TensorType steps{type.dtype, {{1.0F}, {type.zero_point()}}};
    input = graph.compute(Unary{}, {graph.compute(Cast{}, {input}, steps)}, kFloat);
  }
  const ValueId squares = graph.compute(Unary{U::square}, {input}, kFloat);
  const ValueId sum = graph.compute(Reduce{Reduce::Kind::sum, /*keep_dims=*/true},
                                    {squares, graph.integers({axis})}, kFloat);
  const ValueId norm =
      graph.compute(Unary{.kind = U::sqrt, .clamp = {.low = 1e-6F}}, {sum}, kFloat);
  if (!type.quantized()) return graph.add(Binary{B::div}, {input, norm}, {output});
  graph.add(Unary{}, {graph.compute(Binary{B::div}, {input, norm}, kFloat)}, {output});
}

void add_basic_lstm_cell(Composer& graph, ValueId sums, ValueId last_cell, ValueId cell,
                         ValueId output) {
  const auto unary = [&](U kind, ValueId x) { return graph.compute(Unary{kind}, {x}, kFloat); };
  const auto times = [&](ValueId a, ValueId b) {
    return graph.compute(Binary{B::mul}, {a, b}, kFloat);
  };
  Composer::Inputs gates(4);
  for (ValueId& gate : gates) gate = graph.graph().add_value(kFloat);
  graph.add(Split{}, {unary(U::identity, sums), graph.integers({-1})}, gates);
  const ValueId exact =
      graph.compute(Binary{B::add},
                    {times(unary(U::logistic, gates[0]), unary(U::tanh, gates[1])),
                     times(unary(U::logistic, gates[2]), unary(U::identity, last_cell))},
                    kFloat);
  graph.add(Unary{}, {exact}, {cell});
  graph.add(Unary{}, {times(unary(U::logistic, gates[3]), unary(U::tanh, exact))}, {output});
}

}  // namespace veery::ops
