// Each rewrite fires and keeps the values; and random networks, in which they all meet, match the
// unfused reference.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "backends/cpu/compare.h"
#include "backends/cpu/cpu_backend.h"
#include "graph/fail.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/movement.h"
#include "ops/product.h"
#include "ops/rearrange.h"
#include "ops/reduction.h"

namespace veery::testing {
namespace {

using ::testing::ElementsAre;
using Binary = ops::Binary::Kind;
using Unary = ops::Unary::Kind;

ops::Window same(int stride = 1) {
  const ops::WindowAxis axis{stride, 1, ops::Padding::same};
  return {axis, axis};
}

ValueId conv(RandomGraph& g, ValueId x, int64_t channels, int64_t size = 1,
             ops::Window window = same()) {
  return g.add(ops::Conv{window}, g.with_weights(x, {channels, size, size, g[x].shape[3]}, 0));
}

ValueId depthwise(RandomGraph& g, ValueId x, int64_t size, ops::Window window = same()) {
  const int64_t channels = g[x].shape[3];
  return g.add(ops::Conv{window, static_cast<int>(channels)},
               g.with_weights(x, {channels, size, size, 1}, 0));
}

ValueId silu(RandomGraph& g, ValueId x) {
  return g.add(ops::Binary{Binary::mul}, {x, g.add(ops::Unary{Unary::logistic}, {x})});
}

ValueId pad(RandomGraph& g, ValueId x, const std::vector<int32_t>& amounts, float fill = 0) {
  const Tensor value(g[x].type, {});
  assign_real_values(value.view(), std::array{fill});
  return g.move(ops::Pad{}, {x, g.integers(amounts, {4, 2}), g.constant(value)});
}

ValueId slice_channels(RandomGraph& g, ValueId x, int32_t first, int32_t count) {
  return g.move(ops::Slice{}, {x, g.integers({0, 0, 0, first}), g.integers({-1, -1, -1, count})});
}

using CpuFusion = CpuStages;

TEST_F(CpuFusion, ResidualAndActivationJoinTheProduct) {
  const ValueId x = floats_.input({1, 6, 6, 24});
  const ValueId sum = floats_.add(ops::Binary{Binary::add}, {x, conv(floats_, x, 24)});
  silu(floats_, floats_.add(ops::Unary{.clamp = {-1, 1}}, {sum}));
  EXPECT_EQ(stages(floats_), "gemm+add+silu");
}

TEST_F(CpuFusion, AChainOfByteFunctionsIsOneTable) {
  const ValueId gated = silu(bytes_, conv(bytes_, bytes_.input({1, 6, 6, 24}), 24));
  bytes_.add(ops::Binary{Binary::add}, {gated, bytes_.constant(bytes_.activation_type(), {})});
  EXPECT_EQ(stages(bytes_), "gemm+table");
}

TEST_F(CpuFusion, WindowsSupplyTheirOwnPadding) {
  const ValueId padded = pad(bytes_, bytes_.input({1, 9, 9, 8}), {0, 0, 1, 2, 2, 1, 0, 0});
  const ValueId y = conv(bytes_, padded, 8, 3, {});
  bytes_.move(ops::Pool{.size = {3, 3}}, {pad(bytes_, y, {0, 0, 1, 1, 1, 1, 0, 0}, 1.5F)});
  EXPECT_EQ(stages(bytes_), "conv > max_pool");
}

TEST_F(CpuFusion, ConcatenationsSlicesAndReshapesCopyNothing) {
  const ValueId x = floats_.input({1, 4, 4, 8});
  const ValueId half = slice_channels(floats_, conv(floats_, x, 32), 16, 16);
  const ValueId joined =
      floats_.move(ops::Concat{3}, {conv(floats_, half, 16), conv(floats_, x, 32)});
  floats_.move(ops::Reshape{}, {joined, floats_.integers({-1})});
  EXPECT_EQ(stages(floats_), "gemm > gemm > gemm");
}

TEST_F(CpuFusion, ABlockTooLargeForTheCacheRunsDepthFirst) {
  const ValueId expanded = conv(floats_, floats_.input({1, 96, 96, 4}), 64);
  conv(floats_, depthwise(floats_, expanded, 3), 4);
  expect_cpu_matches_reference(floats_);
  const std::vector<StepProfile> steps = run_on_cpu(floats_, *cpu::chosen_tier()).steps;
  EXPECT_THAT(steps,
              ElementsAre(::testing::Field(&StepProfile::kernel, "gemm > depthwise > gemm")));
}

TEST_F(CpuFusion, PreluWrittenAsASelectIsOneOperation) {
  const ValueId x = conv(floats_, floats_.input({1, 4, 4, 8}), 8);
  const ValueId positive = floats_.add(ops::Binary{Binary::greater},
                                       {x, floats_.constant(Tensor({}, {}))}, {DType::boolean});
  floats_.add(ops::Select{},
              {positive, x, floats_.add(ops::Binary{Binary::mul}, {x, floats_.constant({}, {8})})});
  EXPECT_EQ(stages(floats_), "gemm+prelu");
}

TEST_F(CpuFusion, AStrideMovesUpToWhereThePixelsAreMade) {
  const ValueId x = bytes_.input({1, 9, 10, 8});
  const ValueId sum = bytes_.add(ops::Binary{}, {x, conv(bytes_, conv(bytes_, x, 4, 3), 8)});
  bytes_.output(conv(bytes_, sum, 4, 1, same(2)));
  conv(bytes_, sum, 4, 1, same(2));
  expect_cpu_matches_reference(bytes_);
  int64_t multiply_adds = 0;
  for (const StepProfile& step : run_on_cpu(bytes_, *cpu::chosen_tier()).steps)
    multiply_adds += step.multiply_adds;
  EXPECT_EQ(multiply_adds, 5 * 5 * (9 * 8 * 4 + 3 * 4 * 8));
}

TEST_F(CpuFusion, AttentionNeedsNoTransposesOrScaling) {
  const auto heads = [&](const std::vector<int32_t>& order) {
    return floats_.move(ops::Transpose{}, {floats_.input({2, 9, 3, 8}), floats_.integers(order)});
  };
  const ValueId scores = floats_.add(ops::MatMul{}, {heads({0, 2, 1, 3}), heads({0, 2, 3, 1})});
  const ValueId scaled = floats_.add(ops::Binary{Binary::mul}, {scores, floats_.constant({}, {})});
  const ValueId mixed =
      floats_.add(ops::MatMul{}, {floats_.add(ops::Softmax{}, {scaled}), heads({0, 2, 1, 3})});
  floats_.move(ops::Transpose{}, {mixed, floats_.integers({0, 2, 1, 3})});
  EXPECT_EQ(stages(floats_), "batched_gemm+softmax+batched_gemm+transpose");
}

TEST_F(CpuFusion, GroupedKeysAreReadFromTheirCache) {
  const ValueId query = floats_.input({1, 6, 1, 8});
  const auto swapped = [&](ValueId x, const std::vector<int32_t>& order) {
    return floats_.move(ops::Transpose{}, {x, floats_.integers(order)});
  };
  const auto reshaped = [&](ValueId x, const std::vector<int32_t>& shape) {
    return floats_.move(ops::Reshape{}, {x, floats_.integers(shape)});
  };
  const ValueId heads =
      reshaped(swapped(floats_.input({1, 20, 2, 8}), {0, 2, 1, 3}), {2, 1, 20, 8});
  const ValueId keys =
      reshaped(floats_.move(ops::Tile{}, {heads, floats_.integers({1, 3, 1, 1})}), {1, 6, 20, 8});
  const ValueId scaled = floats_.add(ops::Binary{Binary::mul}, {keys, floats_.constant({}, {})});
  floats_.add(ops::MatMul{}, {query, swapped(scaled, {0, 1, 3, 2})});
  EXPECT_EQ(stages(floats_), "mul+batched_gemm");
}

TEST_F(CpuFusion, TransposesInARowAreOne) {
  const ValueId first =
      bytes_.move(ops::Transpose{}, {bytes_.input({6, 5, 4}), bytes_.integers({2, 0, 1})});
  const ValueId split = bytes_.move(ops::Reshape{}, {first, bytes_.integers({4, 2, 15})});
  bytes_.move(ops::Transpose{}, {split, bytes_.integers({2, 0, 1})});
  EXPECT_EQ(stages(bytes_), "transpose");
}

TEST_F(CpuFusion, RandomMovesBeforeAProduct) {
  for_random_graphs({Numerics::float32, Numerics::int8}, 60, [](RandomGraph& g) {
    const auto moved = [&](ValueId x) {
      for (int step = g.between(0, 4); step > 0; --step) {
        std::vector<int32_t> list{0, 1, 2, 3};
        const int axis = g.between(0, 3);
        std::swap(list[axis], list[g.between(0, 3)]);
        if (g.chance(0.5)) {
          x = g.move(ops::Transpose{}, {x, g.integers(list)});
        } else if (g.chance(0.5)) {
          for (int32_t& dim : list) dim = static_cast<int32_t>(g[x].shape[dim]);
          x = g.move(ops::Reshape{}, {x, g.integers(list)});
        } else {
          std::ranges::fill(list, 1);
          list[axis] = 2;
          x = g.move(ops::Tile{}, {x, g.integers(list)});
          if (g.chance(0.5)) x = slice_channels(g, x, g[x].shape[3] > 1 ? 1 : 0, -1);
        }
      }
      return x;
    };
    const ValueId x =
        moved(g.input({g.pick({1, 2}), g.pick({1, 3, 4}), g.pick({1, 2, 6}), g.pick({1, 4, 9})}));
    const ValueId y =
        g.chance(0.3) ? g.add(ops::Binary{Binary::mul}, {x, g.constant(g.activation_type(), {})})
                      : x;
    const bool transposed = g.chance(0.5);
    const ValueId other =
        g.input({g[x].shape[0], g[x].shape[1], g.pick({1, 3}), g[x].shape[transposed ? 3 : 2]});
    g.output(g.add(ops::MatMul{false, transposed}, {other, y}));
    g.add(ops::MatMul{transposed, !transposed}, {x, y});
  });
}

TEST_F(CpuFusion, RandomAttention) {
  for_random_graphs({Numerics::float32}, 12, [](RandomGraph& g) {
    const int64_t batch = g.between(1, 2);
    const int64_t heads = g.between(1, 5);
    const int64_t queries = g.pick({1, 9, 50, 131});
    const int64_t keys = g.pick({3, 64, 150});
    const int64_t depth = g.channels(24);
    const auto swapped = [&](ValueId x) {
      return g.move(ops::Transpose{}, {x, g.integers({0, 2, 1, 3})});
    };
    const auto split = [&](int64_t tokens) {
      return g.chance(0.5) ? swapped(g.input({batch, tokens, heads, depth}))
                           : g.input({batch, g.pick({heads, heads, int64_t{1}}), tokens, depth});
    };
    ValueId scores = g.add(ops::MatMul{false, true}, {split(queries), split(keys)});
    if (g.chance(0.6)) {
      scores = g.add(ops::Binary{Binary::add},
                     {scores, g.input({batch, 1, g.pick({int64_t{1}, queries}), keys})});
    }
    const ValueId mixed = g.add(ops::MatMul{}, {g.add(ops::Softmax{}, {scores}), split(keys)});
    if (g.chance(0.7)) swapped(mixed);
  });
}

TEST_F(CpuFusion, ASqueezeExciteScaleIsAppliedInsideItsProduct) {
  for (RandomGraph* g : {&floats_, &bytes_}) {
    const ValueId x = g->input({2, 23, 19, 72});
    conv(*g, g->add(ops::Binary{Binary::mul}, {x, g->input({2, 1, 1, 72})}), 130);
    EXPECT_EQ(stages(*g), "mul+gemm");
  }
}

TEST_F(CpuFusion, SpaceToBatchAroundAConvolutionIsADilation) {
  const ValueId blocks = bytes_.integers({2, 3});
  const ValueId batches = bytes_.move(ops::SpaceToBatch{}, {bytes_.input({2, 12, 15, 8}), blocks});
  bytes_.move(ops::SpaceToBatch{.inverse = true}, {depthwise(bytes_, batches, 3, {}), blocks});
  EXPECT_EQ(stages(bytes_), "depthwise");
}

// Each factor is off by up to 2^-9, independently, so a layer is off by about that.
TEST_F(CpuFusion, Bfloat16IsOnlyOnRequest) {
  const cpu::Tier& tier = *cpu::chosen_tier();
  conv(floats_, conv(floats_, floats_.input({1, 7, 9, 34}), 70), 20, 2);
  EXPECT_EQ(stages(floats_), "gemm > conv");
  if (tier.kernels.pointwise.to_bfloat16 == nullptr) {
    EXPECT_FALSE(make_cpu_backend(&tier)->offers(Precision::bfloat16));
    GTEST_SKIP() << "this processor has no AVX-512 BF16";
  }
  const std::vector<float> exact = real_values(run_on_cpu(floats_, tier).outputs[0].view());
  const std::vector<float> rounded =
      real_values(run_on_cpu(floats_, tier, {.precision = Precision::bfloat16}).outputs[0].view());
  EXPECT_THAT(relative_distance(rounded, exact),
              ::testing::AllOf(::testing::Gt(1e-4), ::testing::Lt(6e-3)));
}

ValueId random_layer(RandomGraph& g, const std::vector<ValueId>& earlier) {
  const ValueId x =
      g.chance(0.85) ? earlier.back() : earlier[g.between(0, static_cast<int>(earlier.size()) - 1)];
  const Shape shape = g[x].shape;
  const auto channels = static_cast<int32_t>(shape[3]);
  const auto first_like = [&](int axes) {
    return *std::ranges::find_if(earlier, [&](ValueId id) {
      return std::equal(shape.begin(), shape.begin() + axes, g[id].shape.begin());
    });
  };
  const ops::Window window = same(g.pick({1, 1, 1, 2}));
  switch (g.between(0, 12)) {
    case 0:
    case 1:
      return conv(g, x, g.chance(0.5) ? channels : g.channels(64), 1, window);
    case 2:
      return conv(g, x, g.channels(16), 3, window);
    case 3:
      return depthwise(g, x, g.pick({3, 5}), window);
    case 4:
      return depthwise(g, pad(g, x, {0, 0, 1, 1, 1, 1, 0, 0}, g.pick({0.0F, 0.0F, 1.0F})), 3, {});
    case 5:
      return g.add(ops::Binary{g.pick({Binary::add, Binary::sub}), g.clamp()}, {first_like(4), x});
    case 6:
      return g.chance(0.5) ? silu(g, x) : g.add(ops::Unary{Unary::hard_swish}, {x});
    case 7:
      return g.add(ops::Binary{Binary::prelu}, {x, g.constant(g.activation_type(), {channels})});
    case 8:
      return g.move(
          ops::Pool{g.pick({ops::Pool::Kind::max, ops::Pool::Kind::average}), {3, 2}, window}, {x});
    case 9: {
      const ValueId mean = g.add(ops::Reduce{ops::Reduce::Kind::mean, true},
                                 {x, g.chance(0.5) ? g.integers({1, 2}) : g.integers({3})});
      return g.add(ops::Binary{g.pick({Binary::sub, Binary::mul})}, {x, mean});
    }
    case 10: {
      const TensorType type = g[x].type;
      return g.move(ops::Concat{3}, {x, g.add(ops::Unary{Unary::neg}, {first_like(3)}, type)});
    }
    case 11:
      return channels > 1 ? slice_channels(g, x, g.pick({0, channels / 2}), channels / 2)
                          : pad(g, x, {0, 0, 0, 0, 0, 0, 3, 12});
    default:
      return g.move(ops::Resize{g.chance(0.5), false, true},
                    {x, g.integers({g.between(8, 30), g.between(4, 20)})});
  }
}

TEST_F(CpuFusion, RandomNetworks) {
  for_random_graphs({Numerics::float32, Numerics::int8, Numerics::uint8}, 60, [](RandomGraph& g) {
    std::vector<ValueId> values{
        g.input({g.pick({1, 1, 2}), g.between(6, 30), g.between(4, 20), g.pick({3, 16, 24, 32})})};
    for (int layers = g.between(2, 9); layers > 0; --layers) {
      values.push_back(random_layer(g, values));
      if (g.chance(0.1)) g.output(values.back());
    }
  });
}

}  // namespace
}  // namespace veery::testing
