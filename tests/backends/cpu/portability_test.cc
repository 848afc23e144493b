// The values at which instruction sets differ, which random draws seldom reach.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "backends/cpu/compare.h"
#include "backends/cpu/cpu_backend.h"
#include "ops/elementwise.h"
#include "ops/product.h"
#include "ops/reduction.h"

namespace veery::testing {
namespace {

// A row for each pair of the values, which take turns in twos.
template <class T>
Tensor pairs_of(const TensorType& type, std::initializer_list<T> values, int64_t length) {
  const Tensor tensor(type, {std::ssize(values) * std::ssize(values), length});
  T* to = tensor.view().as<T>().data();
  for (const T even : values) {
    for (const T odd : values) {
      for (int64_t i = 0; i < length; ++i) *to++ = i % 4 < 2 ? even : odd;
    }
  }
  return tensor;
}

TEST(CpuPortability, ExtremeBytesSumExactly) {
  for (const int64_t depth : {4, 23, 64}) {
    RandomGraph g(0, Numerics::int8);
    const TensorType bytes{DType::int8, {{1}, {0}}};
    const Tensor extremes = pairs_of<int8_t>(bytes, {-128, -127, 0, 127}, depth);
    g.add(ops::MatMul{.transpose_b = true}, {g.input(extremes), g.constant(extremes)},
          {DType::int8, {{static_cast<float>(depth) * 130}, {0}}});
    expect_cpu_matches_reference(g);
  }
}

TEST(CpuPortability, ExtremeBytesSumExactlyInDepthwiseConvolution) {
  RandomGraph g(0, Numerics::int8);
  const TensorType bytes{DType::int8, {{1}, {0}}};
  // Channels 0 to 15 of the weights meet 16 images, each of one pair of the extremes.
  const Tensor extremes = pairs_of<int8_t>(bytes, {-128, -127, 0, 127}, 9);
  const Tensor weights(bytes, {16, 3, 3, 1});
  const Tensor images(bytes, {16, 3, 3, 16});
  const std::span<int8_t> values = extremes.view().as<int8_t>();
  std::ranges::copy(values, weights.view().as<int8_t>().begin());
  for (size_t i = 0; i < 16 * values.size(); ++i) images.view().as<int8_t>()[i] = values[i / 16];
  const ops::WindowAxis axis{1, 1, ops::Padding::same};
  g.add(ops::Conv{{axis, axis}, 16}, {g.input(images), g.constant(weights)},
        {DType::int8, {{9 * 130}, {0}}});
  expect_cpu_matches_reference(g);
}

Tensor odd_floats(int64_t length) {
  return pairs_of<float>({}, {NAN, -NAN, INFINITY, -INFINITY, 3e9F, -1.3e7F, 2.5F, -1.5F}, length);
}

TEST(CpuPortability, NanAndInfinityConvertAsInTheReference) {
  for (const TensorType& type : {TensorType{DType::int8, {{1}, {3}}}, {DType::int16, {{1}, {0}}}}) {
    RandomGraph g(0, Numerics::float32);
    g.add(ops::Unary{}, {g.input(odd_floats(21))}, type);
    expect_cpu_matches_reference(g);
  }
}

TEST(CpuPortability, NanPassesAsInTheReference) {
  RandomGraph g(0, Numerics::float32);
  const ValueId x = g.input(odd_floats(4));
  const ValueId y = g.input(pairs_of<float>({}, {1, NAN, -2, 7, NAN, 0, -INFINITY, NAN}, 4));
  g.output(g.add(ops::Unary{.clamp = {0, 6}}, {x}));
  g.output(g.add(ops::ArgExtreme{true}, {y, g.integers({1})}, {DType::int32}));
  g.output(g.add(ops::ArgExtreme{false}, {x, g.integers({1})}, {DType::int32}));
  const ValueId nans = g.input(pairs_of<float>({}, {NAN, 1}, 4));
  for (const auto kind : {ops::Unary::Kind::gelu, ops::Unary::Kind::logistic}) {
    g.output(g.add(ops::Unary{kind}, {nans}));
  }
  g.add(ops::Unary{ops::Unary::Kind::hard_swish}, {nans});
  expect_cpu_matches_reference(g, {.relative = 1e-6F});
}

// As all of LiteRT's modes do.
TEST(CpuPortability, MinimumAndMaximumOfANanGiveTheSecondOperand) {
  for (const auto kind : {ops::Binary::Kind::min, ops::Binary::Kind::max}) {
    RandomGraph g(0, Numerics::float32);
    const ValueId nans = g.input(pairs_of<float>({}, {NAN}, 4));
    const ValueId numbers = g.input({1, 4});
    g.output(g.add(ops::Binary{kind}, {nans, numbers}));
    g.add(ops::Binary{kind}, {numbers, nans});
    expect_cpu_matches_reference(g);
    const std::vector<Tensor> results = run_on_cpu(g, cpu::tiers().front()).outputs;
    EXPECT_FALSE(std::isnan(results[0].view().as<float>()[0]));
    EXPECT_TRUE(std::isnan(results[1].view().as<float>()[0]));
  }
}

// Each factor and each of a run's 128 partial sums is off by up to 2^-11, whatever the depth.
TEST(CpuPortability, Float16IsOnlyOnRequest) {
  int offered = 0;
  for (const cpu::Tier& tier : cpu::tiers()) {
    const bool has_halves = tier.name == "neon_dot" || tier.name == "neon_i8mm";
    if (!tier.available) continue;
    EXPECT_EQ(make_cpu_backend(&tier)->offers(Precision::float16), has_halves) << tier.name;
    for (int seed = 0; has_halves && seed < 12; ++seed, ++offered) {
      RandomGraph g(seed, Numerics::float32);
      const int64_t channels = 2 * g.pick({16, 17, 19, 64, 65, 1000});
      const int64_t size = channels > 1000 ? 1 : g.between(1, 2);
      const ops::WindowAxis axis{1, 1, ops::Padding::same};
      const ValueId input = g.input({1, 1 + seed % 3, 1 + seed, channels});
      g.add(ops::Conv{{axis, axis}},
            g.with_weights(input, {5 + 3 * seed, size, size, channels}, 0));
      const std::vector<float> exact = real_values(run_on_cpu(g, tier).outputs[0].view());
      const Tensor rounded = run_on_cpu(g, tier, {.precision = Precision::float16}).outputs[0];
      EXPECT_THAT(relative_distance(real_values(rounded.view()), exact),
                  ::testing::AllOf(::testing::Gt(2e-5), ::testing::Lt(4e-3)))
          << tier.name << ", seed " << seed;
    }
  }
  if (offered == 0) GTEST_SKIP() << "this processor has no half-precision arithmetic";
}

}  // namespace
}  // namespace veery::testing
