// Each primitive alone, at seeded shapes, attributes and scales. Integer results must be exact.
#include <gtest/gtest.h>

#include <set>

#include <numeric>

#include "backends/cpu/compare.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/product.h"
#include "ops/reduction.h"
#include "ops/spectral.h"

namespace veery::testing {
namespace {

using enum Numerics;
const auto kPlain = {float32, int8, uint8};
const auto kAll = {float32, int8, uint8, dynamic, int16};

ValueId image(RandomGraph& g, int64_t channels, int most_width = 20) {
  return g.input({g.pick({1, 1, 2}), g.between(1, 10), g.between(1, most_width), channels});
}

TEST(CpuKernels, Convolution) {
  for_random_graphs(kAll, 40, [](RandomGraph& g) {
    const int groups = g.pick({1, 1, 1, 2, 3});
    const Shape weights{groups * g.channels(130 / groups), g.pick({1, 1, 2, 3, 5}),
                        g.pick({1, 1, 2, 3, 4}), g.channels(35)};
    g.add(ops::Conv{{g.window_axis(2), g.window_axis(3)}, groups, g.clamp()},
          g.with_weights(image(g, groups * weights[3], 12), weights, 0));
  });
}

TEST(CpuKernels, ConvolutionToFewChannels) {
  for_random_graphs(kAll, 15, [](RandomGraph& g) {
    const Shape weights{g.between(1, 4), g.between(1, 3), g.between(3, 9), g.channels(20)};
    g.add(ops::Conv{{g.window_axis(2), g.window_axis(1)}, 1, g.clamp()},
          g.with_weights(image(g, weights[3], 50), weights, 0));
  });
}

TEST(CpuKernels, DepthwiseConvolution) {
  for_random_graphs(kAll, 50, [](RandomGraph& g) {
    const auto channels = static_cast<int>(g.channels(130));
    const Shape weights{channels * g.pick({1, 1, 1, 2, 5}), g.between(1, 7),
                        g.pick({1, 2, 3, 3, 5, 5, 7}), 1};
    g.add(ops::Conv{{g.window_axis(2), g.window_axis(4)}, channels, g.clamp()},
          g.with_weights(image(g, channels, 40), weights, 0));
  });
}

TEST(CpuKernels, DepthwiseConvolutionOfWideRows) {
  for_random_graphs({int8, uint8}, 12, [](RandomGraph& g) {
    const int channels = g.pick({8, 16, 24, 32, 80});
    const Shape weights{channels, g.between(1, 3), g.pick({3, 5, 13}), 1};
    g.add(ops::Conv{{g.window_axis(1), g.window_axis(g.pick({1, 1, 12}))}, channels, g.clamp()},
          g.with_weights(g.input({2, g.between(3, 5), g.between(30, 150), channels}), weights, 0));
  });
}

TEST(CpuKernels, TransposedConvolution) {
  for_random_graphs(kAll, 25, [](RandomGraph& g) {
    const Shape weights{g.channels(20), g.between(1, 5), g.between(1, 5), g.channels(20)};
    g.add(ops::TransposedConv{{g.window_axis(1), g.window_axis(1)}, g.clamp()},
          g.with_weights(image(g, weights[3], 8), weights, 0));
  });
}

TEST(CpuKernels, ProductByConstant) {
  for_random_graphs(kAll, 30, [](RandomGraph& g) {
    const int64_t depth = g.between(1, 150);
    const int64_t columns = g.channels(130) + g.pick({0, 0, 100});
    const bool transposed = g.chance(0.6);
    using Rows = ops::MatMul::Rows;
    const Rows rows = g.pick({Rows::batched, Rows::flatten, Rows::keep_dims});
    const Shape input = rows == Rows::flatten ? Shape{g.between(1, 9), depth, 3}
                                              : Shape{g.between(1, 3), g.between(1, 40), depth};
    g.add(ops::MatMul{false, transposed, rows, g.clamp()},
          g.with_weights(g.input(input), transposed ? Shape{columns, depth} : Shape{depth, columns},
                         transposed ? 0 : 1));
  });
}

TEST(CpuKernels, FourBitWeights) {
  for_random_graphs({dynamic}, 30, [](RandomGraph& g) {
    const int block = g.pick({8, 32, 128});
    const int blocks = g.between(1, 4);
    const bool blockwise = g.chance(0.7);
    const Shape shape{g.channels(130), block * blocks};
    TensorType type{DType::int4, {.block_size = blockwise ? block : 0}};
    for (int64_t i = shape[0] * (blockwise ? blocks : 1); i > 0; --i) {
      type.quantization.scales.push_back(g.real(blockwise ? -0.02F : 0.01F, 0.02F));
      type.quantization.zero_points.push_back(0);
    }
    const Tensor weights(type, shape);
    for (int8_t& weight : weights.view().as<int8_t>())
      weight = static_cast<int8_t>(g.between(-8, 7));
    g.add(ops::MatMul{.transpose_b = true, .clamp = g.clamp()},
          {g.input({g.pick({1, 2, 7, 30}), shape[1]}), g.constant(weights),
           g.constant({}, {shape[0]})});
  });
}

TEST(CpuKernels, Int16SumsPastThirtyTwoBits) {
  for (const int64_t depth : {510, 511, 3000}) {
    RandomGraph g(0, int16);
    const Tensor input({DType::int16, {{1}, {0}}}, {3, depth});
    const Tensor weights({DType::int8, {{1}, {0}}}, {depth, 5});
    std::ranges::fill(input.view().as<int16_t>(), -32768);
    std::ranges::fill(weights.view().as<int8_t>(), -128);
    g.add(ops::MatMul{}, {g.input(input), g.constant(weights)}, {DType::int16, {{1 << 22}, {0}}});
    expect_cpu_matches_reference(g);
    EXPECT_EQ(run_on_cpu(g, *cpu::chosen_tier()).outputs[0].view().as<int16_t>()[14], depth);
  }
}

// Its promise is on the whole layer: single elements, at the corners of tiles, err more.
TEST(CpuKernels, Winograd) {
  int transformed = 0;
  for_random_graphs(
      {float32}, 25,
      [&](RandomGraph& g) {
        const auto axis = [&] {
          return ops::WindowAxis{1, 1, g.pick({ops::Padding::same, ops::Padding::given})};
        };
        const Shape input{g.pick({1, 1, 2}), g.between(4, 20), g.between(4, 20), g.between(12, 40)};
        g.add(ops::Conv{{axis(), axis()}, 1, g.clamp()},
              g.with_weights(g.input(input), {g.between(9, 80), 3, 3, input[3]}, 0));
        transformed +=
            run_on_cpu(g, *cpu::chosen_tier()).steps[0].kernel.starts_with("winograd") ? 1 : 0;
      },
      {.relative = 5e-5F, .relative_l2 = 1e-5});
  EXPECT_GE(transformed, 4);
}

// With the largest filters that each form takes, and values that all pull one way.
TEST(CpuKernels, IntegerWinogradIsExact) {
  const cpu::Tier& tier = cpu::tiers().front();
  if (tier.kernels.winograd[cpu::kByte][0].multiply == nullptr) {
    GTEST_SKIP() << "this processor's tiers all have a byte dot";
  }
  std::set<std::string> seen;
  for_random_graphs({int8, uint8}, 10, [&](RandomGraph& g) {
    const Shape shape{g.pick({1, 1, 2}), g.between(7, 14), g.between(7, 14),
                      g.pick({16, 34, 112, 226, 228})};
    std::vector<ValueId> inputs =
        g.with_weights(g.input(shape), {g.between(9, 40), 3, 3, shape[3]}, 0);
    TensorType result = g.activation_type();
    if (g.chance(0.5)) {
      const Tensor image(g[inputs[0]].type, shape);
      const Tensor weights(g[inputs[1]].type, g[inputs[1]].shape);
      const auto fill = [&](const TensorView& view) {
        const float extreme = g.pick({-1e9F, 1e9F});
        assign_real_values(view, std::vector<float>(view.element_count(), extreme));
        return std::abs(real_values(view)[0]);
      };
      result = g.activation_type(
          fill(image.view()) * fill(weights.view()) * static_cast<float>(12 * shape[3]) + 1);
      inputs[0] = g.input(image);
      inputs[1] = g.constant(weights);
    }
    const ops::WindowAxis axis{1, 1, g.pick({ops::Padding::same, ops::Padding::given})};
    g.add(ops::Conv{{axis, axis}}, inputs, result);
    const std::string kernel = run_on_cpu(g, tier).steps.back().kernel;
    if (const size_t at = kernel.find("winograd"); at != std::string::npos)
      seen.insert(kernel.substr(at, 9));
  });
  EXPECT_EQ(seen, (std::set<std::string>{"winograd2", "winograd4"}));
}

TEST(CpuKernels, CompareAndSelect) {
  using enum ops::Binary::Kind;
  for_random_graphs(
      {float32}, 40,
      [](RandomGraph& g) {
        const Shape full = g.any_shape(g.between(1, 4), 4);
        const auto operand = [&] {
          Shape shape = full;
          for (int axis = 0; axis < shape.rank(); ++axis)
            shape[axis] = g.chance(0.2) ? 1 : shape[axis];
          return g.add(ops::Unary{g.pick({ops::Unary::Kind::round, ops::Unary::Kind::sqrt})},
                       {g.input(shape)});
        };
        const ops::Binary compare{
            g.pick({equal, not_equal, less, less_equal, greater, greater_equal})};
        const auto test = [&] { return g.add(compare, {operand(), operand()}, {DType::boolean}); };
        const ValueId condition =
            g.chance(0.5)
                ? test()
                : g.move(ops::Binary{g.pick({logical_and, logical_or})}, {test(), test()});
        g.add(ops::Select{}, {condition, operand(), operand()});
      },
      {.relative = 0});
}

// Sums of int16 go through floats, so a result next to a tie may fall either way.
TEST(CpuKernels, Int16PoolsAndResizes) {
  for_random_graphs(
      {int16}, 10,
      [](RandomGraph& g) {
        const ValueId x = g.input({1, g.between(20, 300), g.between(20, 300), 2});
        g.output(g.move(ops::Pool{g.pick({ops::Pool::Kind::max, ops::Pool::Kind::average}),
                                  {20, 20},
                                  {{{.stride = 20}, {.stride = 20}}}},
                        {x}));
        g.output(g.move(ops::Resize{true}, {x, g.integers({7, 9})}));
        g.move(ops::Reduce{ops::Reduce::Kind::mean}, {x, g.integers({1, 2})});
      },
      {.steps = 1});
}

TEST(CpuKernels, BatchedProduct) {
  for_random_graphs(kPlain, 30, [](RandomGraph& g) {
    const ops::MatMul matmul{g.chance(0.3), g.chance(0.5)};
    const Shape batch{g.between(1, 3), g.between(1, 3)};
    const auto operand = [&](int64_t rows, int64_t columns, bool transposed) {
      Shape shape;
      for (int axis = g.between(0, 2); axis < 2; ++axis)
        shape.push_back(g.chance(0.3) ? 1 : batch[axis]);
      shape.push_back(transposed ? columns : rows);
      shape.push_back(transposed ? rows : columns);
      if (g.chance(0.5)) return g.input(shape);
      std::vector<int32_t> order(shape.rank());
      std::iota(order.begin(), order.end(), 0);
      for (int32_t& axis : order) std::swap(axis, order[g.between(0, shape.rank() - 1)]);
      Shape stored = shape;
      for (int axis = 0; axis < shape.rank(); ++axis) stored[order[axis]] = shape[axis];
      return g.move(ops::Transpose{}, {g.input(stored), g.integers(order)});
    };
    const int64_t depth = g.channels();
    const ValueId a = operand(g.between(1, 20), depth, matmul.transpose_a);
    g.add(matmul, {a, operand(depth, g.channels(130), matmul.transpose_b)}, g.activation_type(12));
  });
}

TEST(CpuKernels, Pool) {
  for_random_graphs(kPlain, 40, [](RandomGraph& g) {
    const auto axis = [&] {
      return ops::WindowAxis{g.between(1, 3), 1, g.pick({ops::Padding::same, ops::Padding::given})};
    };
    const ops::Pool pool{g.pick({ops::Pool::Kind::max, ops::Pool::Kind::average}),
                         {g.between(1, 4), g.between(1, 5)},
                         {axis(), axis()},
                         g.clamp()};
    const ValueId input = image(g, g.channels(130));
    pool.kind == ops::Pool::Kind::max || g.chance(0.5) ? g.move(pool, {input})
                                                       : g.add(pool, {input});
  });
}

TEST(CpuKernels, Resize) {
  for_random_graphs(kPlain, 30, [](RandomGraph& g) {
    const int mode = g.between(0, 2);
    g.move(ops::Resize{g.chance(0.7), mode == 1, mode == 2},
           {image(g, g.channels()), g.integers({g.between(1, 24), g.between(1, 24)})});
  });
}

TEST(CpuKernels, Unary) {
  using enum ops::Unary::Kind;
  for_random_graphs(kPlain, 60,
                    [](RandomGraph& g) {
                      const ops::Unary::Kind kind =
                          g.pick({identity, abs, neg, square, sqrt, rsqrt, exp, log, tanh, logistic,
                                  hard_swish, gelu, gelu_tanh, leaky_relu, floor, ceil, round});
                      g.add(ops::Unary{kind, g.real(-1, 2), g.clamp()},
                            {g.input(g.any_shape(g.between(0, 4), 5))});
                    },
                    {.relative = 1e-6F});
}

TEST(CpuKernels, Conversions) {
  for_random_graphs(
      {int8, uint8}, 20,
      [](RandomGraph& g) {
        const TensorType shorts{DType::int16, {{g.real(2e-5F, 1e-4F)}, {0}}};
        const TensorType from = g.pick({TensorType{}, g.activation_type(), shorts});
        const ValueId input = g.input(from, g.any_shape(3, 6));
        if (from.quantized()) g.output(g.add(ops::Cast{}, {input}, {}));
        g.output(g.move(ops::Cast{}, {input}));
        g.add(ops::Unary{}, {input}, g.pick({TensorType{}, g.activation_type(1), shorts}));
      },
      {.relative = 0});
}

TEST(CpuKernels, BinaryWithBroadcasting) {
  using enum ops::Binary::Kind;
  for_random_graphs(
      kPlain, 120,
      [](RandomGraph& g) {
        const Shape full = g.any_shape(g.between(0, 5), g.pick({3, 3, 6}));
        const auto operand = [&](bool may_be_constant) {
          Shape shape;
          const double ones = g.pick({0.0, 0.0, 0.4, 0.9});
          for (int axis = g.chance(0.7) ? 0 : g.between(0, full.rank()); axis < full.rank();
               ++axis) {
            shape.push_back(g.chance(ones) ? 1 : full[axis]);
          }
          return may_be_constant ? g.constant(g.activation_type(), shape) : g.input(shape);
        };
        const int constant = g.between(0, 3);
        const ValueId a = operand(constant == 0);
        g.add(ops::Binary{g.pick({add, sub, mul, div, min, max, squared_difference, prelu}),
                          g.clamp()},
              {a, operand(constant == 1)});
      },
      {.relative = 1e-6F});
}

TEST(CpuKernels, Reduce) {
  using enum ops::Reduce::Kind;
  for_random_graphs(kPlain, 60, [](RandomGraph& g) {
    const Shape shape =
        g.chance(0.1) ? Shape{2, g.between(500, 9000)} : g.any_shape(g.between(1, 5), 5);
    std::vector<int32_t> axes(g.between(0, 3));
    for (int32_t& axis : axes) axis = g.between(-shape.rank(), shape.rank() - 1);
    const ops::Reduce reduce{g.pick({sum, mean, max, min}), g.chance(0.5)};
    const std::vector inputs{g.input(shape), g.integers(axes)};
    reduce.kind == max || reduce.kind == min
        ? g.move(reduce, inputs)
        : g.add(reduce, inputs, g.activation_type(reduce.kind == sum ? 10 : 1));
  });
}

TEST(CpuKernels, ArgExtreme) {
  for_random_graphs(kPlain, 20, [](RandomGraph& g) {
    const Shape shape = g.any_shape(g.between(1, 3), 40);
    g.add(ops::ArgExtreme{g.chance(0.5)},
          {g.input(shape), g.integers({g.between(-shape.rank(), shape.rank() - 1)})},
          {g.pick({DType::int32, DType::int64})});
  });
}

// The exponential is not correctly rounded, so a result next to a tie may fall either way.
TEST(CpuKernels, Softmax) {
  for_random_graphs(kPlain, 20,
                    [](RandomGraph& g) {
                      const ops::Softmax softmax{g.real(0.3F, 30), g.chance(0.3)};
                      g.add(softmax, {g.input(g.any_shape(g.between(1, 3), 6))},
                            g.activation_type(softmax.log ? 16 : 1));
                    },
                    {.relative = 2e-6F, .steps = 1});
}

ValueId random_movement(RandomGraph& g, ValueId x) {
  const Shape shape = g[x].shape;
  const TensorType type = g[x].type;
  const auto per_axis = [&](const auto& draw) {
    std::vector<int32_t> values;
    for (const int64_t dim : shape) values.push_back(draw(static_cast<int>(dim)));
    return values;
  };
  switch (g.between(0, 5)) {
    case 0: {
      std::vector<int32_t> order(shape.rank());
      std::iota(order.begin(), order.end(), 0);
      for (int32_t& axis : order) std::swap(axis, order[g.between(0, shape.rank() - 1)]);
      return g.move(ops::Transpose{}, {x, g.integers(order)});
    }
    case 1:
      return g.move(ops::StridedSlice{.begin_mask = static_cast<uint32_t>(g.between(0, 31) |
                                                                          g.between(0, 31)),
                                      .end_mask = 31},
                    {x, g.integers(per_axis([&](int dim) { return g.between(0, dim - 1); })),
                     g.integers(per_axis([](int) { return 0; })), g.integers(per_axis([&](int) {
                       return g.pick({1, 1, 1, 1, 2, -1});
                     }))});
    case 2: {
      const int axis = g.between(0, shape.rank() - 1);
      Shape other = shape;
      other[axis] = g.between(0, 17);
      return g.move(ops::Concat{axis}, {x, g.input(type, other), x});
    }
    case 3: {
      std::vector<int32_t> paddings(2 * static_cast<size_t>(shape.rank()));
      for (int32_t& amount : paddings) amount = g.pick({0, 0, 0, 1, 3});
      return g.move(ops::Pad{}, {x, g.integers(paddings, {shape.rank(), 2}), g.constant(type, {})});
    }
    case 4:
      return g.move(ops::Tile{}, {x, g.integers(per_axis([&](int) { return g.pick({1, 1, 2}); }))});
    default:
      return g.move(ops::Reshape{}, {x, g.integers({-1, static_cast<int32_t>(shape[0])})});
  }
}

TEST(CpuKernels, Movement) {
  for_random_graphs(
      {float32, int8}, 100,
      [](RandomGraph& g) {
        const TensorType type =
            g.pick({g.activation_type(), g.activation_type(), {DType::int16}, {DType::int64}});
        ValueId x = g.input(type, g.any_shape(g.between(1, 4), 5));
        for (int steps = g.between(1, 3); steps > 0; --steps) {
          x = random_movement(g, x);
          if (g.chance(0.2)) g.output(x);
        }
      },
      {.relative = 0});
}

TEST(CpuKernels, Gather) {
  for_random_graphs(
      {float32, int8}, 15,
      [](RandomGraph& g) {
        const Shape shape = g.any_shape(g.between(1, 4), 5);
        const int axis = g.between(0, shape.rank() - 1);
        const Tensor indices({DType::int32}, g.any_shape(g.between(0, 2), 3));
        for (int32_t& index : indices.view().as<int32_t>())
          index = g.between(0, static_cast<int>(shape[axis]) - 1);
        g.move(ops::Gather{axis - g.pick({0, shape.rank()})}, {g.input(shape), g.input(indices)});
      },
      {.relative = 0});
}

TEST(CpuKernels, SpectrumAndItsParts) {
  for_random_graphs({float32}, 15, [](RandomGraph& g) {
    const ValueId input = g.input({g.between(1, 40), g.between(1, 2), g.between(1, 150)});
    const ValueId spectrum =
        g.add(ops::RealFft2d{}, {input, g.integers({1, 1 << g.between(0, 7)})}, {DType::complex64});
    using Kind = ops::ComplexPart::Kind;
    g.output(g.add(ops::Cast{}, {spectrum}, {}));
    g.output(g.add(ops::ComplexPart{g.pick({Kind::real, Kind::imaginary})}, {spectrum}, {}));
    g.add(ops::ComplexPart{}, {spectrum}, {});
  });
}

// The error in units of the last place, over a sweep of all finite bit patterns.
TEST(CpuKernels, ElementaryFunctionsAreWithinThreeUlp) {
  constexpr int64_t kCount = 1 << 17;
  const Tensor inputs({}, {kCount});
  const std::span<float> x = inputs.view().as<float>();
  for (int64_t i = 0; i < kCount; ++i) {
    x[i] = std::bit_cast<float>(static_cast<uint32_t>(i * 32771));
    if (std::fpclassify(x[i]) == FP_SUBNORMAL)
      x[i] = i % 2 == 0 ? 0 : std::copysign(INFINITY, x[i]);
  }
  using Function = std::pair<ops::Unary::Kind, double (*)(double)>;
  for (const auto& [kind, exact] :
       {Function{ops::Unary::Kind::exp, std::exp}, Function{ops::Unary::Kind::log, std::log},
        Function{ops::Unary::Kind::tanh, std::tanh}}) {
    RandomGraph g(0, float32);
    g.add(ops::Unary{kind}, {g.input(inputs)});
    for (const cpu::Tier& tier : cpu::tiers()) {
      if (!tier.available) continue;
      const Tensor outputs = run_on_cpu(g, tier).outputs[0];
      const std::span<float> y = outputs.view().as<float>();
      for (int64_t i = 0; i < kCount; ++i) {
        const double wanted = exact(x[i]);
        const float size = std::abs(static_cast<float>(wanted));
        const double allowed =
            size < FLT_MIN ? FLT_MIN : 3.0 * (std::nextafter(size, INFINITY) - size);
        if (y[i] == static_cast<float>(wanted) || std::abs(y[i] - wanted) <= allowed ||
            (std::isnan(wanted) && std::isnan(y[i])))
          continue;
        FAIL() << tier.name << ": function " << static_cast<int>(kind) << " of " << x[i] << " is "
               << y[i] << ", not " << wanted;
      }
    }
  }
}

}  // namespace
}  // namespace veery::testing
