// Each kernel against the reference, at seeded shapes and scales, and what the backend refuses.
#include <gmock/gmock.h>

#include "backends/hexagon/harness.h"
#include "backends/hexagon/hexagon_backend.h"
#include "ops/elementwise.h"
#include "ops/every_byte.h"
#include "ops/image.h"
#include "ops/movement.h"
#include "ops/product.h"
#include "ops/reduction.h"
#include "support/random_move.h"

namespace veery::testing {
namespace {

using enum Numerics;
using HexagonKernels = HexagonTest;
using BinaryKind = ops::Binary::Kind;
using ::testing::HasSubstr;
using ::testing::Optional;

void check_draws(int rounds, int steps, const std::function<void(RandomGraph&)>& build) {
  for_each_draw({int8, uint8}, rounds, build,
                [&](const RandomGraph& graph) { expect_dsp_within(steps, graph); });
}

// Also next to the multiples of a whole vector.
int64_t wide(RandomGraph& g) {
  return g.chance(0.7) ? g.channels(130) : g.pick({96, 128, 256, 288}) + g.between(-1, 1);
}

ValueId image_of(RandomGraph& g, int64_t channels) {
  return g.input({g.between(1, 2), g.between(1, 9), g.between(1, 13), channels});
}

// The driver also takes a bias that is not constant.
void add_product(RandomGraph& g, const Op& op, ValueId input, const Shape& weights, int axis) {
  std::vector<ValueId> inputs = g.with_weights(input, weights, axis);
  if (inputs.size() == 3 && g.chance(0.3)) {
    const Value bias = g[inputs[2]];
    inputs[2] = g.input(Tensor({&bias.type, bias.shape, bias.constant->load()->data()}));
  }
  g.add(op, inputs);
}

void draw_convolution(RandomGraph& g) {
  const int groups = g.pick({1, 1, 1, 2, 3});
  const bool pointwise = g.chance(0.4);
  const Shape weights{groups * wide(g), pointwise ? 1 : g.between(1, 5),
                      pointwise ? 1 : g.between(1, 4), pointwise ? wide(g) : g.channels(50)};
  add_product(g, ops::Conv{{g.window_axis(3), g.window_axis(2)}, groups, g.clamp()},
              image_of(g, groups * weights[3]), weights, 0);
}

void draw_depthwise(RandomGraph& g) {
  const auto channels = static_cast<int>(wide(g));
  add_product(g, ops::Conv{{g.window_axis(3), g.window_axis(3)}, channels, g.clamp()},
              image_of(g, channels),
              {channels * g.pick({1, 1, 1, 2, 5}), g.between(1, 5), g.between(1, 7), 1}, 0);
}

void draw_matmul(RandomGraph& g) {
  using Rows = ops::MatMul::Rows;
  const ops::MatMul matmul{false, g.chance(0.7),
                           g.pick({Rows::batched, Rows::flatten, Rows::keep_dims}), g.clamp()};
  const int64_t depth = wide(g);
  const int64_t units = wide(g);
  const ValueId input =
      g.input(matmul.rows == Rows::flatten ? Shape{depth, g.between(1, 9)}
                                           : Shape{g.between(1, 2), g.between(1, 5), depth});
  add_product(g, matmul, input, matmul.transpose_b ? Shape{units, depth} : Shape{depth, units},
              matmul.transpose_b ? 0 : 1);
}

void add_pool(RandomGraph& g, bool keeps_type) {
  const ValueId input = image_of(g, wide(g));
  const int most = g.pick({3, 3, 14});
  const ops::Pool pool{g.pick({ops::Pool::Kind::max, ops::Pool::Kind::average}),
                       {g.between(1, most), g.between(1, most)},
                       {g.window_axis(2), g.window_axis(2)},
                       g.clamp()};
  g.add(pool, {input}, keeps_type ? TensorType(g[input].type) : g.activation_type());
}

void draw_pool(RandomGraph& g) { add_pool(g, false); }

void draw_binary(RandomGraph& g) {
  Shape whole = g.any_shape(g.between(0, 4), 4);
  if (g.chance(0.5)) whole.push_back(wide(g));
  std::vector<ValueId> operands;
  for (const bool constant : {false, g.chance(0.3)}) {
    Shape shape;
    for (int axis = g.chance(0.7) ? 0 : g.between(0, whole.rank()); axis < whole.rank(); ++axis) {
      shape.push_back(g.chance(0.3) ? 1 : whole[axis]);
    }
    operands.insert(g.chance(0.5) ? operands.begin() : operands.end(),
                    constant ? g.constant(g.activation_type(), shape) : g.input(shape));
  }
  g.add(ops::Binary{g.pick({BinaryKind::add, BinaryKind::sub, BinaryKind::mul}), g.clamp()},
        operands);
}

void draw_unary(RandomGraph& g) {
  const auto kind = static_cast<ops::Unary::Kind>(
      g.chance(0.3) ? 0 : g.between(0, static_cast<int>(ops::Unary::Kind::sign)));
  g.add(ops::Unary{kind, 0.3F, g.clamp()}, {g.input({g.between(1, 9), wide(g)})});
}

void draw_softmax(RandomGraph& g) {
  const ops::Softmax softmax{g.pick({1.0F, 1.0F, 0.0F, 1e-3F, 4.0F, -2.0F, 1e4F})};
  g.add(softmax, {g.input({g.between(1, 9), wide(g) * g.pick({1, 1, 1, 9})})},
        g.activation_type(g.pick({1.0F, 0.1F, 0.03F})));
}

void draw_moves(RandomGraph& g) {
  ValueId x = g.input(g.chance(0.5) ? g.any_shape(g.between(1, 4), 4) : Shape{3, wide(g)});
  for (int left = g.between(1, 3); left > 0; --left) {
    if (g.chance(0.2)) g.output(x);
    x = rearranged(g, x);
  }
}

TEST_F(HexagonKernels, Convolution) { check_draws(30, 1, draw_convolution); }

TEST_F(HexagonKernels, DepthwiseConvolution) { check_draws(30, 1, draw_depthwise); }

TEST_F(HexagonKernels, ProductWithAConstantMatrix) { check_draws(20, 1, draw_matmul); }

TEST_F(HexagonKernels, PoolToAnotherScale) { check_draws(20, 1, draw_pool); }

TEST_F(HexagonKernels, PoolWithinOneTypeIsExact) {
  check_draws(20, 0, [](RandomGraph& g) { add_pool(g, true); });
}

TEST_F(HexagonKernels, BinaryWithBroadcasting) { check_draws(30, 1, draw_binary); }

TEST_F(HexagonKernels, FunctionsOfOneTensorAreExact) { check_draws(15, 0, draw_unary); }

TEST_F(HexagonKernels, Softmax) { check_draws(20, 1, draw_softmax); }

TEST_F(HexagonKernels, MovesAreExact) { check_draws(30, 0, draw_moves); }

TEST_F(HexagonKernels, ConversionsAreExact) {
  check_draws(8, 0, [](RandomGraph& g) {
    const ValueId bytes = g.input({g.between(1, 3), wide(g)});
    g.output(g.add(ops::Unary{}, {bytes}, {DType::uint8, {{g.real(0.01F, 0.02F)}, {7}}}));
    g.output(g.add(ops::Unary{}, {bytes}, {DType::int8, {{g.real(0.01F, 0.02F)}, {-7}}}));
    g.add(ops::Unary{}, {bytes}, {});
  });
}

// Where the output's scale is far finer, only terms that nearly cancel stay within its range.
TEST_F(HexagonKernels, EveryPairOfBytesAtScalesFarApart) {
  check_draws(12, 1, [](RandomGraph& g) {
    const auto far = [&](int most) { return std::exp2(g.real(-8, static_cast<float>(most))); };
    const TensorType result = g.activation_type();
    TensorType a = g.activation_type();
    a.quantization.scales[0] *= far(g.pick({11, 11, 30}));
    TensorType b = g.activation_type();
    b.quantization.scales[0] = a.scale() * g.pick({1.0F, 1.0001F, 0.3333F, far(0)});
    const ValueId row = g.input(ops::every_byte(a));
    const Tensor cases = ops::every_byte(b);
    const ValueId column = g.input(Tensor({&b, {256, 1}, cases.view().data}));
    g.output(g.add(ops::Binary{BinaryKind::add}, {row, column}, result));
    g.output(g.add(ops::Binary{BinaryKind::sub}, {row, column}, result));
    g.add(ops::Binary{BinaryKind::mul}, {row, column}, result);
  });
}

RandomGraph extreme_product(const Op& op, const Shape& input, const Shape& weights, float scale) {
  RandomGraph g(0, uint8);
  const Tensor x({DType::uint8, {{1}, {0}}}, input);
  const Tensor w({DType::uint8, {{1}, {255}}}, weights);
  std::ranges::fill(x.view().as<uint8_t>(), 255);
  // After this bias, an error of one in the sum is several steps.
  const auto sum = static_cast<uint32_t>(weights.element_count() / weights[0] * 255 * 255);
  const auto bias = static_cast<int32_t>(scale < 1 ? sum + 7 : 0);
  g.add(op, {g.input(x), g.constant(w), g.integers(std::vector<int32_t>(weights[0], bias))},
        {DType::uint8, {{scale}, {128}}});
  return g;
}

TEST_F(HexagonKernels, LongSumsStayExactAndWrapAt32Bits) {
  for (const float scale : {0x1p-20F, 0.125F, 0x1p25F}) {
    expect_dsp_within(0,
                      extreme_product(ops::Conv{{}, 2}, {1, 200, 200, 2}, {2, 200, 200, 1}, scale));
    expect_dsp_within(0, extreme_product(ops::MatMul{false, true}, {5, 40000}, {3, 40000}, scale));
  }
}

TEST_F(HexagonKernels, FourBitWeightsAndAZeroPointForEachChannel) {
  check_draws(6, 1, [](RandomGraph& g) {
    const int groups = g.pick({1, 2, 40});
    const Shape shape{40, 2, 2, groups == 40 ? 1 : g.channels(9)};
    TensorType type{DType::int4};
    for (int channel = 0; channel < shape[0]; ++channel) {
      type.quantization.scales.push_back(g.real(0.02F, 0.05F));
      type.quantization.zero_points.push_back(g.between(-8, 7));
    }
    const Tensor weights(type, shape);
    for (int8_t& weight : weights.view().as<int8_t>()) weight = g.between(-8, 7);
    g.add(ops::Conv{{}, groups}, {g.input({2, 3, 4, groups * shape[3]}), g.constant(weights)});
  });
}

TEST_F(HexagonKernels, EmptyTensorsAndHugeStrides) {
  RandomGraph g(1, int8);
  const ValueId empty = g.add(ops::Unary{}, {g.input({2, 0, 3, 4})});
  const ops::WindowAxis padded{.before = 2, .after = 2};
  const ops::WindowAxis leap{.stride = INT32_MAX, .padding = ops::Padding::same};
  g.output(empty);
  for (const auto& [input, axis] : {std::pair{empty, padded}, {g.input({2, 5, 6, 4}), leap}}) {
    g.output(g.add(ops::Conv{{axis, axis}}, g.with_weights(input, {5, 3, 3, 4}, 0)));
    g.output(g.add(ops::Conv{{axis, axis}, 4}, g.with_weights(input, {8, 3, 3, 1}, 0)));
    g.output(g.add(ops::Pool{ops::Pool::Kind::max, {2, 2}, {axis, axis}}, {input}));
    g.output(g.move(ops::Pool{ops::Pool::Kind::average, {2, 2}, {axis, axis}}, {input}));
  }
  expect_dsp_within(1, g);
}

// All these are exact, so an error can only be a buffer that was reused too soon.
TEST_F(HexagonKernels, TensorsShareTheArena) {
  check_draws(8, 0, [](RandomGraph& g) {
    std::vector<ValueId> values{g.input({1, 5, 4, g.channels()})};
    for (int node = 0; node < 20; ++node) {
      const ValueId x = values[g.between(0, node)];
      const ops::WindowAxis same{.padding = ops::Padding::same};
      const auto kind = g.pick({ops::Pool::Kind::max, ops::Pool::Kind::average});
      values.push_back(g.chance(0.3)   ? g.move(ops::Pool{kind, {2, 1}, {same, same}}, {x})
                       : g.chance(0.4) ? g.add(ops::Unary{ops::Unary::Kind::neg}, {x})
                       : g.chance(0.5) ? g.move(ops::Reshape{}, {x, g.integers({1, 4, 5, -1})})
                                       : g.move(ops::Concat{3}, {x, x}));
      if (g.chance(0.3)) g.output(values.back());
    }
  });
}

// Makes the last node one at the edge of what the backend takes, or past it.
void make_odd(RandomGraph& g) {
  Graph& graph = g.graph();
  Node& node = graph.nodes.back();
  const ValueId id =
      g.chance(0.5) ? node.outputs[0] : node.inputs[g.between(0, 1) % node.inputs.size()];
  Quantization& quantization = graph.values[id].type.quantization;
  if (quantization.scales.empty() || node.op.traits().moves_only) return;
  if (g.chance(0.7)) {
    quantization.scales.back() *= std::exp2(g.real(-70, 70));
  } else {
    quantization.zero_points.back() = g.pick({-300, -128, 0, 127, 255, 300});
  }
}

TEST_F(HexagonKernels, WhatTheQueryAcceptsRunsThereAndTheRestHasAReason) {
  std::array<int, 2> counts{};
  const auto draw = [](RandomGraph& g) {
    g.pick({draw_convolution, draw_depthwise, draw_matmul, draw_pool, draw_binary, draw_unary,
            draw_softmax, draw_moves})(g);
    make_odd(g);
  };
  const auto check = [&](const RandomGraph& g) {
    const Graph graph = g.module().graphs[0];
    const auto executable = compile_for_dsp(g);
    for (const Placement& placement : executable->schedules()[0].placements) {
      if (placement.backend == "none") continue;
      const auto refusal = make_hexagon_backend()->refusal(graph, graph.nodes[placement.index]);
      EXPECT_EQ(placement.backend, refusal ? "reference" : "hexagon") << placement.reason;
      EXPECT_NE(refusal, "");
      EXPECT_EQ(placement.reason, refusal ? "hexagon: " + *refusal : "");
      ++counts[refusal ? 0 : 1];
    }
    Executor executor(executable);
    expect_within(1, g, g.run(executor));
  };
  for_each_draw({int8, uint8}, 60, draw, check);
  for_each_draw({float32, dynamic, int16}, 8, draw, check);
  EXPECT_THAT(counts, ::testing::Each(::testing::Ge(8)));
}

TEST_F(HexagonKernels, RefusalsNameTheirCause) {
  RandomGraph g(0, uint8);
  const auto expect_refusal = [&](const Op& op, std::vector<ValueId> inputs, const char* cause) {
    g.add(op, std::move(inputs));
    EXPECT_THAT(make_hexagon_backend()->refusal(g.graph(), g.graph().nodes.back()),
                Optional(HasSubstr(cause)));
  };
  const auto declared = [&](const Shape& shape) {
    return g.graph().add_value(g.activation_type(), shape);
  };
  const ValueId x = g.input({1, 4, 4, 4});
  const ops::WindowAxis far{.dilation = 1 << 20, .padding = ops::Padding::same};
  expect_refusal(ops::Unary{}, {g.input({}, {4})}, "not float32");
  expect_refusal(ops::Conv{}, {x, x}, "not constant");
  expect_refusal(ops::Conv{{far, far}}, g.with_weights(x, {1, 2, 2, 4}, 0), "padded input");
  expect_refusal(ops::MatMul{true}, g.with_weights(x, {4, 3}, 1), "transposed");
  expect_refusal(ops::MatMul{}, g.with_weights(x, {4, 4, 3}, 2), "weights of shape [4, 4, 3]");
  expect_refusal(ops::Binary{BinaryKind::div}, {x, x}, "only adds");
  expect_refusal(ops::Softmax{1, true}, {x}, "log-softmax");
  expect_refusal(ops::Softmax{}, {declared({1 << 23})}, "rows of over");
  expect_refusal(ops::Pool{ops::Pool::Kind::average, {4096, 4096}}, {declared({1, 4096, 4096, 1})},
                 "average of over");
  expect_refusal(ops::Unary{}, {declared({1 << 29})}, "tensors of over");
  expect_refusal(ops::Reduce{}, {x, g.integers({1})}, "no reduce kernel");
}

}  // namespace
}  // namespace veery::testing
