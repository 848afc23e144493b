// The primitives other than products, each alone. 8-bit results must be exact.
#include "backends/opencl/harness.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/reduction.h"
#include "support/random_move.h"

namespace veery::testing {
namespace {

using enum Numerics;
using OpenClKernels = OpenClTest;
using UnaryKind = ops::Unary::Kind;
using BinaryKind = ops::Binary::Kind;
using ReduceKind = ops::Reduce::Kind;
const auto kPlain = {float32, int8, uint8};

ValueId any_image(RandomGraph& g) {
  return g.input({g.between(1, 2), g.between(1, 12), g.between(1, 12), g.channels()});
}

Tensor floats(const std::vector<float>& values, const Shape& shape) {
  const Tensor tensor({}, shape);
  std::ranges::copy(values, tensor.view().as<float>().begin());
  return tensor;
}

TEST_F(OpenClKernels, EveryUnaryFunction) {
  for (int kind = 0; kind <= static_cast<int>(UnaryKind::sign); ++kind) {
    SCOPED_TRACE(kind);
    for_device_graphs(kPlain, 2,
                      [&](RandomGraph& g) {
                        g.add(ops::Unary{static_cast<UnaryKind>(kind), 0.3F, g.clamp()},
                              {g.input(g.any_shape(g.between(0, 3), 6))});
                      },
                      {.relative = 1e-6F});
  }
}

TEST_F(OpenClKernels, ConversionsAreExact) {
  const auto draw = [](RandomGraph& g) {
    const ValueId bytes = g.input(g.any_shape(2, 9));
    g.output(g.add(ops::Cast{}, {bytes}, {}));
    g.output(g.add(ops::Unary{}, {bytes}, {}));
    g.output(g.add(ops::Unary{}, {bytes}, {DType::int8, {{g.real(0.01F, 0.02F)}, {-7}}}));
    g.add(ops::Unary{}, {g.input({}, g.any_shape(2, 9))});
  };
  for_device_graphs({int8, uint8}, 8, draw, {.relative = 0});
}

TEST_F(OpenClKernels, BinaryWithBroadcasting) {
  const auto draw = [](RandomGraph& g) {
    const Shape whole = g.any_shape(g.between(0, 5), 4);
    std::vector<ValueId> operands;
    for (const bool constant : {false, g.chance(0.3)}) {
      Shape shape = whole;
      for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = g.chance(0.3) ? 1 : shape[axis];
      operands.insert(g.chance(0.5) ? operands.begin() : operands.end(),
                      constant ? g.constant(g.activation_type(), shape) : g.input(shape));
    }
    auto kind = static_cast<BinaryKind>(g.between(0, static_cast<int>(BinaryKind::prelu)));
    if (!g.quantized() && g.chance(0.15)) kind = g.pick({BinaryKind::pow, BinaryKind::atan2});
    g.add(ops::Binary{kind, g.clamp()}, operands);
  };
  for_device_graphs(kPlain, 80, draw, {.relative = 1e-6F});
}

// The kernels do not trust the driver's division, which may be off by 2.5 ulp.
TEST_F(OpenClKernels, QuotientsAndSquaredDifferencesAreCorrectlyRounded) {
  RandomGraph g(0, float32);
  const std::vector operands{g.input({1 << 14}), g.input({1 << 14})};
  g.output(g.add(ops::Binary{BinaryKind::squared_difference}, operands));
  g.add(ops::Binary{BinaryKind::div}, operands);
  expect_device_matches(g, {.relative = 0});
}

TEST_F(OpenClKernels, ZerosInfinitiesAndNan) {
  const std::vector<float> special{0, -0.0F, 1, -3, INFINITY, -INFINITY, NAN};
  RandomGraph g(0, float32);
  const ValueId row = g.input(floats(special, {7}));
  const ValueId column = g.input(floats(special, {7, 1}));
  for (int kind = 0; kind <= static_cast<int>(BinaryKind::prelu); ++kind) {
    g.output(g.add(ops::Binary{static_cast<BinaryKind>(kind), {.low = -2}}, {row, column}));
  }
  for (int kind = 0; kind <= static_cast<int>(UnaryKind::sign); ++kind) {
    g.output(g.add(ops::Unary{static_cast<UnaryKind>(kind), 0.5F}, {row}));
  }
  for (const ReduceKind kind : {ReduceKind::sum, ReduceKind::max, ReduceKind::min}) {
    g.output(g.add(ops::Reduce{kind}, {column, g.integers({1})}));
  }
  g.add(ops::Unary{}, {row}, {DType::int8, {{0.1F}, {3}}});
  expect_device_matches(g, {.relative = 1e-6F});
}

TEST_F(OpenClKernels, Pool) {
  for_device_graphs(kPlain, 50, [](RandomGraph& g) {
    const ValueId input = any_image(g);
    ops::Pool pool{g.chance(0.4) ? ops::Pool::Kind::max : ops::Pool::Kind::average,
                   {g.between(1, 4), g.between(1, 4)},
                   {g.window_axis(2), g.window_axis(2)},
                   g.clamp()};
    if (g.chance(0.3)) {
      pool.size = {static_cast<int>(g[input].shape[1]), static_cast<int>(g[input].shape[2])};
      pool.window = {};
    }
    g.add(pool, {input}, g.chance(0.5) ? TensorType(g[input].type) : g.activation_type());
  });
}

TEST_F(OpenClKernels, Resize) {
  const auto draw = [](RandomGraph& g) {
    const bool corners = g.chance(0.3);
    const ops::Resize resize{g.chance(0.6), corners, !corners && g.chance(0.5)};
    const std::vector inputs{any_image(g), g.integers({g.between(1, 20), g.between(1, 20)})};
    resize.bilinear ? g.add(resize, inputs) : g.move(resize, inputs);
  };
  for_device_graphs(kPlain, 20, draw, {.relative = 0});
}

TEST_F(OpenClKernels, Reduce) {
  for_device_graphs(kPlain, 70, [](RandomGraph& g) {
    Shape shape = g.any_shape(g.between(1, 5), 4);
    const int stretched = g.between(0, shape.rank() - 1);
    const auto kind = static_cast<ReduceKind>(g.between(0, g.quantized() ? 3 : 4));
    if (kind != ReduceKind::product) shape[stretched] *= g.pick({0, 1, 1, 1, 1, 9, 40});
    std::vector<int32_t> axes;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (g.chance(kind == ReduceKind::product ? 0.2 : 0.5)) axes.push_back(axis);
    }
    g.add(ops::Reduce{kind, g.chance(0.5)}, {g.input(shape), g.integers(axes)},
          g.activation_type(kind == ReduceKind::sum ? 20 : 2));
  });
}

// A plain float sum would lose the small terms.
TEST_F(OpenClKernels, LongSumsLoseNothing) {
  std::vector<float> terms(4099, 1);
  terms[0] = 1 << 26;
  terms.back() = -terms[0];
  RandomGraph g(0, float32);
  g.add(ops::Reduce{}, {g.input(floats(terms, {4099})), g.integers({0})});
  expect_device_matches(g, {.relative = 0});
}

// The exponential is not correctly rounded, so a result next to a tie may fall either way.
TEST_F(OpenClKernels, Softmax) {
  const auto draw = [](RandomGraph& g) {
    const ops::Softmax softmax{g.pick({1.0F, 1.0F, -2.0F, 25.0F}), g.chance(0.3)};
    g.add(softmax, {g.input({g.between(1, 70), g.channels() * g.pick({1, 1, 21})})},
          g.activation_type(softmax.log ? 16 : 1));
  };
  for_device_graphs(kPlain, 15, draw, {.relative = 2e-6F, .steps = 1});
}

TEST_F(OpenClKernels, MovementOfEveryElementSize) {
  const auto draw = [](RandomGraph& g) {
    const TensorType type{g.pick({DType::float32, DType::int8, DType::int16, DType::int64})};
    ValueId x = g.input(type, g.any_shape(g.between(1, 4), 4));
    for (int left = g.between(1, 3); left > 0; --left) {
      if (g.chance(0.2)) g.output(x);
      x = rearranged(g, x);
    }
  };
  for_device_graphs({float32}, 150, draw, {.relative = 0});
}

}  // namespace
}  // namespace veery::testing
