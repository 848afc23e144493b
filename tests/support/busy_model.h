// A small model that uses most of the runtime: packed and folded weights, threads, a loop, a size
// that depends on data, a variable and a dead operator. The input is [batch, 24, 24, 8].
#pragma once

#include <cmath>

#include "support/test_backend.h"

namespace veery::testing {

inline Floats waves(int64_t count, float phase) {
  Floats values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = std::sin(phase + static_cast<float>(i));
  return values;
}

struct BusyModel {
  static constexpr int kConv = 1;  // Operators whose results a run does not keep.
  static constexpr int kDead = 4;

  static Model build() {
    using Values = GraphBuilder::Values;
    GraphBuilder g;
    const auto weights = [&](const Shape& shape) {
      return g.constant(kReal, shape, waves(shape.element_count(), 1));
    };
    const auto x = g.input("x", kReal, shape(1));
    const auto wide = g.conv(x, g.unary(UnaryOp::neg, weights({16, 3, 3, 8})));
    const auto y = g.conv(g.unary(UnaryOp::tanh, wide), weights({4, 1, 1, 16}));
    g.unary(UnaryOp::abs, wide);
    const auto number = [&](float value) { return g.constant(kReal, {}, {value}); };
    const Values looped = g.while_loop(
        {number(0), y}, [&](const Values& v) { return g.binary(BinaryOp::less, v[0], number(2)); },
        [&](const Values& v) {
          return Values{g.binary(BinaryOp::add, v[0], number(1)), g.softmax(v[1])};
        });
    const auto variable = g.variable(Tensor(kReal, {1}).view());
    g.assign(variable, looped[1]);
    return g.build({g.read(variable), g.where(g.binary(BinaryOp::greater, y, number(0)))});
  }

  static Shape shape(int64_t batch) { return {batch, 24, 24, 8}; }

  // Resizes and runs.
  static Floats result(Session& session, int64_t batch) {
    session.resize_input(0, shape(batch));
    return run(session, {waves(shape(batch).element_count(), 0)});
  }
};

}  // namespace veery::testing
