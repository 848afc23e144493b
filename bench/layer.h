// A single convolution with seeded weights, on one tier.
#pragma once

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "ops/product.h"
#include "support/random_graph.h"

namespace veery::bench {

struct Layer {
  const char* name;
  Shape input;
  Shape weights;
  int stride = 1;
  ops::Padding rows = ops::Padding::same;
};

struct LayerRun {
  std::unique_ptr<Executor> executor;
  int64_t outputs;
};

inline LayerRun run_once(const Layer& layer, testing::Numerics numerics, const cpu::Tier& tier,
                         Precision precision = Precision::exact) {
  testing::RandomGraph graph(0, numerics);
  const ops::Conv conv{{{{layer.stride, 1, layer.rows}, {layer.stride, 1, ops::Padding::same}}},
                       static_cast<int>(layer.input[3] / layer.weights[3])};
  const ValueId output =
      graph.add(conv, graph.with_weights(graph.input(layer.input), layer.weights, 0));
  std::vector<std::unique_ptr<const Backend>> backends;
  backends.push_back(make_cpu_backend(&tier, 1, precision));
  backends.push_back(make_reference_backend());
  auto executor = std::make_unique<Executor>(
      std::make_shared<Executable>(graph.module(), std::move(backends), Options{}));
  graph.run(*executor);
  return {std::move(executor), graph[output].shape.element_count()};
}

}  // namespace veery::bench
