// Graphs of many nodes: epilogues, and tensors that share the device's memory.
#include <gmock/gmock.h>

#include "backends/opencl/harness.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/movement.h"
#include "ops/product.h"
#include "ops/reduction.h"

namespace veery::testing {
namespace {

using enum Numerics;
using OpenClFusion = OpenClTest;
using UnaryKind = ops::Unary::Kind;
using BinaryKind = ops::Binary::Kind;
using ::testing::ElementsAre;

constexpr ops::WindowAxis kSame{.padding = ops::Padding::same};

ValueId convolved(RandomGraph& g, ValueId x, bool depthwise = false) {
  const int64_t channels = g[x].shape[3];
  return g.add(ops::Conv{{kSame, kSame}, depthwise ? static_cast<int>(channels) : 1},
               g.with_weights(x, {channels, 3, 3, depthwise ? 1 : channels}, 0));
}

ValueId swish(RandomGraph& g, ValueId x) {
  return g.add(ops::Binary{BinaryKind::mul}, {x, g.add(ops::Unary{UnaryKind::logistic}, {x})});
}

TEST_F(OpenClFusion, ActivationAndResidualJoinTheConvolution) {
  for (const Numerics numerics : {float32, int8}) {
    RandomGraph g(3, numerics);
    const ValueId x = g.input({1, 6, 7, 10});
    g.add(ops::Binary{BinaryKind::sub}, {x, swish(g, convolved(g, x))});
    EXPECT_THAT(
        expect_device_matches(g),
        ElementsAre(numerics == int8 ? "conv + table + mul + sub" : "conv + logistic + mul + sub"));
  }
}

TEST_F(OpenClFusion, AResultThatOthersReadIsStored) {
  RandomGraph g(3, float32);
  const ValueId sums = convolved(g, g.input({1, 6, 7, 10}), true);
  g.output(sums);
  const ValueId activated = swish(g, sums);
  g.output(g.add(ops::Unary{UnaryKind::neg}, {activated}));
  convolved(g, activated);
  EXPECT_THAT(expect_device_matches(g), ElementsAre("depthwise", "logistic + mul", "neg", "conv"));
}

TEST_F(OpenClFusion, AReshapeLaunchesNothing) {
  RandomGraph g(3, float32);
  const ValueId flat =
      g.move(ops::Reshape{}, {convolved(g, g.input({1, 2, 3, 4})), g.integers({-1})});
  g.add(ops::Softmax{}, {flat});
  EXPECT_THAT(expect_device_matches(g), ElementsAre("conv", "softmax"));
}

// Each node mostly reads the one before it, and sometimes any earlier one.
void draw_network(RandomGraph& g) {
  const Shape shape{g.between(1, 2), g.between(1, 6), g.between(2, 7), g.channels(18)};
  std::vector values{g.input(shape)};
  const auto any = [&] {
    const int last = static_cast<int>(values.size()) - 1;
    return values[std::max(0, last - g.pick({0, 0, 1, 1, 2, g.between(0, last)}))];
  };
  const auto combined = [&](ValueId a, ValueId b) {
    const ops::Binary binary{g.pick({BinaryKind::add, BinaryKind::sub, BinaryKind::mul,
                                     BinaryKind::max, BinaryKind::prelu}),
                             {-2, 2}};
    return g.add(binary, g.chance(0.5) ? std::vector{a, b} : std::vector{b, a});
  };
  const auto next = [&](ValueId x) {
    switch (g.between(0, 9)) {
      case 0:
      case 1:
        return convolved(g, x, g.chance(0.5));
      case 2:
        return g.add(ops::Pool{ops::Pool::Kind::average, {2, 3}, {kSame, kSame}}, {x});
      case 3:
        return combined(any(), g.add(ops::Reduce{ops::Reduce::Kind::mean, true},
                                     {x, g.integers({g.between(1, 3)})}));
      case 4:
        return g.move(ops::Reverse{}, {x, g.integers({2})});
      case 5:
        return combined(x, g.constant(g.activation_type(), {g.chance(0.5) ? shape[3] : 1}));
      case 6:
      case 7:
        return combined(x, any());
      default:
        return g.add(ops::Unary{g.pick({UnaryKind::tanh, UnaryKind::hard_swish, UnaryKind::elu})},
                     {x});
    }
  };
  for (int left = g.between(2, 14); left > 0; --left) {
    values.push_back(next(g.chance(0.8) ? values.back() : any()));
    if (g.chance(0.1)) g.output(values.back());
  }
}

TEST_F(OpenClFusion, RandomNetworks) {
  for_device_graphs({float32, int8, uint8}, 60, draw_network);
}

// Each of up to 14 layers rounds its tensors to 11 significant bits.
TEST_F(OpenClFusion, RandomNetworksInHalves) {
  for_each_draw({float32, int8}, 40, draw_network, [](const RandomGraph& g) {
    expect_device_matches(g, {.relative = 14 * 0x1p-11F}, {.precision = Precision::float16});
  });
}

}  // namespace
}  // namespace veery::testing
