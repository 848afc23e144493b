// Recurrent layers and unpooling, at seeded shapes and options. Each layer runs several times on
// one state, so that what it keeps is compared too.
#include "ops/recurrent.h"

#include <gtest/gtest.h>

#include "backends/cpu/compare.h"
#include "ops/image.h"
#include "ops/unpool.h"

namespace veery::testing {
namespace {

using enum Numerics;
using ops::Lstm;

// A value that rounds the other way as it is quantized moves later sums by a whole step.
constexpr Tolerance kAfterRounding{.relative = 2e-2F, .steps = 2};

ValueId matrix(RandomGraph& g, int64_t rows, int64_t depth) {
  return g.with_weights(kNoValue, {rows, depth}, 0)[1];
}

ValueId reals(RandomGraph& g, const Shape& shape) { return g.constant({}, shape); }

ops::Activation activation(RandomGraph& g) {
  return g.chance(0.6) ? ops::Activation{.tanh = true} : ops::Activation{.clamp = {-1, 1.5F}};
}

ops::Recurrence recurrence(RandomGraph& g) {
  return {
      g.chance(0.5), g.chance(0.5), activation(g), {.symmetric = g.chance(0.5)}, {g.new_slot()}};
}

// Adds the layer twice. `more` are the inputs after Recurrence's.
void add_layer(RandomGraph& g, const Op& layer, int64_t sums, int64_t outputs,
               const std::vector<ValueId>& more, const TensorType& type) {
  Shape shape = g.chance(0.2) ? Shape{g.between(1, 30)} : Shape{g.between(1, 9), g.between(1, 4)};
  Shape second = shape;
  shape.push_back(g.channels());
  second.push_back(g.channels());
  std::vector<ValueId> inputs{kNoValue,
                              matrix(g, sums, shape[shape.rank() - 1]),
                              matrix(g, sums, outputs),
                              reals(g, {sums}),
                              kNoValue,
                              kNoValue};
  if (!g.quantized() && g.chance(0.3)) {
    inputs[Lstm::kSecondInput] = g.input(second);
    inputs[Lstm::kSecondWeights] = matrix(g, sums, second[second.rank() - 1]);
  }
  inputs.insert(inputs.end(), more.begin(), more.end());
  for (int run = 0; run < 2; ++run) {
    inputs[Lstm::kInput] = g.input(shape);
    g.output(g.add(layer, inputs, type));
  }
}

void add_rnn(RandomGraph& g) {
  const int64_t units = g.channels();
  add_layer(g, ops::Rnn{recurrence(g)}, units, units, {}, {});
}

void add_lstm(RandomGraph& g) {
  Lstm lstm{recurrence(g)};
  lstm.coupled = g.chance(0.3);
  lstm.cell_clamp = g.pick<ops::Clamp>({{}, {-0.5F, 0.5F}});
  lstm.projection_clamp = g.pick<ops::Clamp>({{}, {-0.5F, 0.5F}});
  lstm.cell_state = {g.new_slot()};
  lstm.hidden_quantizer = lstm.quantizer;
  const TensorType type = g.activation_type();
  if (g.quantized()) {
    lstm.quantizer = ops::RowQuantizer::of(type);
    lstm.hidden_quantizer = ops::RowQuantizer::of(g.activation_type());
    lstm.sum_clamps = {{{-1, 1}, {-2, 2}, {-1, 3}, {-3, 1}}};
    lstm.normalized_clamp = {-2, 2};
    lstm.cell_step = 1.0F / 16384;
  }
  // Normalizing very few sums magnifies their rounding.
  const bool normalizes = g.chance(0.3);
  const int64_t cells = g.channels(40) + (normalizes ? 8 : 0);
  const bool projects = g.chance(0.4);
  const int64_t outputs = projects ? g.channels(40) : cells;
  add_layer(g, lstm, cells * lstm.gates(), outputs,
            {g.chance(0.4) ? reals(g, {cells * (lstm.gates() - 1)}) : kNoValue,
             normalizes ? reals(g, {cells * lstm.gates()}) : kNoValue,
             projects ? matrix(g, outputs, cells) : kNoValue,
             projects && g.chance(0.5) ? reals(g, {outputs}) : kNoValue},
            type);
}

TEST(CpuRecurrent, FloatLayers) {
  for_random_graphs({float32}, 30, add_rnn);
  for_random_graphs({float32}, 60, add_lstm);
}

TEST(CpuRecurrent, QuantizedLayers) {
  for_random_graphs({dynamic}, 20, add_rnn, kAfterRounding);
  for_random_graphs({dynamic, int8}, 40, add_lstm, kAfterRounding);
}

// Its integer results are exact.
TEST(CpuRecurrent, Svdf) {
  for_random_graphs({float32, dynamic, int8}, 30, [](RandomGraph& g) {
    const ops::Svdf svdf{g.between(1, 3),
                         g.quantized() ? ops::Activation{} : activation(g),
                         {.symmetric = g.chance(0.5)},
                         {g.new_slot()},
                         g.quantized() ? g.real(3e-5F, 1e-3F) : 0};
    const int64_t units = g.channels();
    const Shape shape{g.between(1, 3), g.channels()};
    std::vector<ValueId> inputs{kNoValue, matrix(g, units * svdf.rank, shape[1]),
                                reals(g, {units * svdf.rank, g.between(1, 4)}),
                                g.chance(0.7) ? reals(g, {units}) : kNoValue};
    for (int run = 0; run < 5; ++run) {
      inputs[0] = g.input(shape);
      g.output(g.add(svdf, inputs, g.activation_type(8)));
    }
  });
}

TEST(CpuKernels, PoolPositionsAndUnpool) {
  for_random_graphs({float32}, 30, [](RandomGraph& g) {
    const ops::Pool pool{.size = {g.between(1, 3), g.between(1, 3)},
                         .window = {g.window_axis(1), g.window_axis(1)}};
    const ValueId image =
        g.input({g.between(1, 2), g.between(3, 12), g.between(3, 12), g.channels()});
    const ValueId maxima = g.add(pool, {image});
    const ValueId positions = g.add(ops::PoolPositions{pool.size, pool.window}, {image, maxima});
    g.add(ops::Unpool{pool.size}, {g.input(Shape(g[maxima].shape)), positions});
  });
}

}  // namespace
}  // namespace veery::testing
