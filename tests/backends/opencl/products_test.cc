// Convolutions and matrix products, at seeded shapes and scales. 8-bit results must be exact.
#include <gmock/gmock.h>

#include "backends/opencl/harness.h"
#include "ops/product.h"

namespace veery::testing {
namespace {

using enum Numerics;
using OpenClProducts = OpenClTest;
using ::testing::ElementsAre;
const auto kPlain = {float32, int8, uint8};
const auto kAll = {float32, int8, uint8, dynamic};

void add_window_product(RandomGraph& g, const Op& op, const Shape& weights, int groups) {
  const Shape image{g.between(1, 2), g.between(1, 9), g.between(1, 14), groups * weights[3]};
  g.add(op, g.with_weights(g.input(image), weights, 0));
}

void draw_convolution(RandomGraph& g) {
  const int groups = g.pick({1, 1, 1, 2, 3});
  add_window_product(g, ops::Conv{{g.window_axis(3), g.window_axis(2)}, groups, g.clamp()},
                     {groups * g.channels(70 / groups), g.between(1, 4), g.between(1, 3),
                      g.channels(groups == 1 ? 70 : 20)},
                     groups);
}

void draw_depthwise(RandomGraph& g) {
  const auto channels = static_cast<int>(g.channels());
  add_window_product(g, ops::Conv{{g.window_axis(3), g.window_axis(3)}, channels, g.clamp()},
                     {channels * g.pick({1, 1, 1, 1, 3}), g.between(1, 5), g.between(1, 5), 1},
                     channels);
}

void draw_transposed(RandomGraph& g) {
  add_window_product(g, ops::TransposedConv{{g.window_axis(1), g.window_axis(1)}, g.clamp()},
                     {g.channels(40), g.between(1, 5), g.between(1, 4), g.channels()}, 1);
}

// With batches that broadcast, and either factor transposed.
void draw_matrices(RandomGraph& g, bool constant) {
  const ops::MatMul matmul{g.chance(0.3), g.chance(0.5), ops::MatMul::Rows::batched, g.clamp()};
  const int64_t depth = g.channels(130);
  const auto matrices = [&](int64_t other, bool depth_first) {
    Shape shape;
    for (int size = g.between(2, 4); size < 4; ++size) shape.push_back(g.chance(0.3) ? 1 : size);
    for (const bool is_depth : {depth_first, !depth_first})
      shape.push_back(is_depth ? depth : other);
    return shape;
  };
  const ValueId left = g.input(matrices(g.between(1, 21), matmul.transpose_a));
  const Shape right = matrices(g.channels(), !matmul.transpose_b);
  if (constant) {
    g.add(matmul, g.with_weights(left, right, right.rank() - (matmul.transpose_b ? 2 : 1)));
  } else {
    g.add(matmul, {left, g.input(right)}, g.activation_type(12));
  }
}

void draw_any(RandomGraph& g) {
  const auto by_constant = +[](RandomGraph& graph) { draw_matrices(graph, true); };
  g.pick({draw_convolution, draw_depthwise, draw_transposed, by_constant})(g);
}

TEST_F(OpenClProducts, Convolution) { for_device_graphs(kAll, 30, draw_convolution); }

TEST_F(OpenClProducts, DepthwiseConvolution) { for_device_graphs(kAll, 30, draw_depthwise); }

TEST_F(OpenClProducts, TransposedConvolution) { for_device_graphs(kAll, 20, draw_transposed); }

TEST_F(OpenClProducts, ByConstantMatrices) {
  for_device_graphs(kAll, 25, [](RandomGraph& g) { draw_matrices(g, true); });
}

TEST_F(OpenClProducts, ByComputedMatrices) {
  for_device_graphs(kPlain, 25, [](RandomGraph& g) { draw_matrices(g, false); });
}

TEST_F(OpenClProducts, FullyConnected) {
  for_device_graphs(kAll, 10, [](RandomGraph& g) {
    const int64_t depth = g.between(1, 300);
    const auto rows = g.pick({ops::MatMul::Rows::flatten, ops::MatMul::Rows::keep_dims});
    const Shape input = rows == ops::MatMul::Rows::flatten ? Shape{depth, g.between(1, 70)}
                                                           : Shape{g.between(1, 2), 1, depth};
    g.add(ops::MatMul{false, true, rows}, g.with_weights(g.input(input), {g.channels(), depth}, 0));
  });
}

TEST_F(OpenClProducts, ComputedFiltersAndBias) {
  for_device_graphs(kPlain, 6, [](RandomGraph& g) {
    const int groups = g.between(1, 3);
    const Shape filters{groups * g.channels(20), 2, 3, g.channels(9)};
    std::vector inputs{g.input({1, 5, 6, groups * filters[3]}), g.input(filters)};
    if (!g.quantized()) inputs.push_back(g.input({filters[0]}));
    g.add(ops::Conv{{}, groups}, inputs, g.activation_type(12));
  });
}

TEST_F(OpenClProducts, FourBitWeightsAndAZeroPointPerChannel) {
  for_device_graphs({int8, dynamic}, 8, [](RandomGraph& g) {
    const int groups = g.pick({1, 1, 2, 6});
    const Shape shape{6, 2, 2, groups == 6 ? 1 : g.channels(9)};
    TensorType type{g.pick({DType::int4, DType::int8})};
    for (int channel = 0; channel < shape[0]; ++channel) {
      type.quantization.scales.push_back(g.real(0.02F, 0.05F));
      type.quantization.zero_points.push_back(g.between(-8, 7));
    }
    const Tensor weights(type, shape);
    std::ranges::generate(weights.view().as<int8_t>(), [&] { return g.between(-8, 7); });
    g.add(ops::Conv{{}, groups}, {g.input({2, 3, 4, groups * shape[3]}), g.constant(weights)});
  });
}

TEST_F(OpenClProducts, SlicedAlongTheDepth) {
  int sliced = 0;
  for_each_draw(kAll, 40, draw_any, [&](const RandomGraph& g) {
    for (const std::string& kernel : expect_device_matches(g, {}, {}, test_device(true))) {
      sliced += kernel.starts_with("sliced") ? 1 : 0;
    }
  });
  EXPECT_GE(sliced, 4);
}

// A half has 11 significant bits, so each factor is off by up to 2^-11.
TEST_F(OpenClProducts, InHalves) {
  int64_t converted = 0;
  for_each_draw({float32}, 40, draw_any, [&](const RandomGraph& g) {
    const Options halves{.precision = Precision::float16};
    converted += std::ranges::count(
        expect_device_matches(g, {.relative = 2e-3F}, halves, test_device(true)), "to half");
  });
  EXPECT_GE(converted, 4);
}

RandomGraph extreme_product(const Op& op, const Shape& input, const Shape& weights, float scale) {
  RandomGraph g(0, uint8);
  const Tensor x({DType::uint8, {{1}, {0}}}, input);
  const Tensor w({DType::uint8, {{1}, {0}}}, weights);
  for (const Tensor* factor : {&x, &w}) std::ranges::fill(factor->view().as<uint8_t>(), 255);
  // What is left of the sum after this bias shows an error of one in it.
  const auto sum = static_cast<uint32_t>(weights.element_count() / weights[0] * 255 * 255);
  const auto bias = static_cast<int32_t>(scale == 1 ? 7 - sum : 0);
  g.add(op, {g.input(x), g.constant(w), g.integers(std::vector<int32_t>(weights[0], bias))},
        {DType::uint8, {{scale}, {128}}});
  return g;
}

TEST_F(OpenClProducts, LongSumsOfBytesStayExact) {
  const ops::Conv depthwise{{}, 2};
  EXPECT_THAT(expect_device_matches(extreme_product(depthwise, {1, 16, 16, 2}, {2, 16, 16, 1}, 1)),
              ElementsAre("depthwise"));
  EXPECT_THAT(expect_device_matches(extreme_product(depthwise, {1, 19, 19, 2}, {2, 19, 19, 1}, 1)),
              ElementsAre("conv"));
  // This one wraps at 32 bits.
  expect_device_matches(extreme_product(ops::MatMul{false, true}, {1, 40000}, {3, 40000}, 1 << 25));
}

TEST_F(OpenClProducts, EmptySumsGiveTheBias) {
  for (const Numerics numerics : kAll) {
    RandomGraph g(1, numerics);
    const ops::WindowAxis padded{.before = 2, .after = 2};
    g.output(
        g.add(ops::Conv{{padded, padded}}, g.with_weights(g.input({2, 0, 3, 4}), {5, 3, 3, 4}, 0)));
    g.add(ops::MatMul{}, {g.input({3, 0}), g.input({0, 5})});
    expect_device_matches(g);
  }
}

}  // namespace
}  // namespace veery::testing
