#include <gtest/gtest.h>

#include <cmath>

#include "backends/cpu/compare.h"
#include "ops/ordering.h"

namespace veery::testing {
namespace {

TEST(CpuKernels, TopK) {
  for_random_graphs({Numerics::float32}, 60, [](RandomGraph& g) {
    const int length = g.pick({1, 7, 70, 300, 2000});
    const Tensor rows({}, {g.between(1, 5), length});
    const double special = g.pick({0.0, 0.1, 1.0});
    for (float& value : rows.view().as<float>()) {
      value = g.chance(special) ? g.pick({0.0F, -0.0F, -1.0F, NAN, -NAN, INFINITY, -INFINITY})
                                : g.real(-2, 2);
    }
    const int k = g.between(1, g.chance(0.5) ? length : std::min(length, 9));
    Graph& graph = g.graph();
    const Shape shape{rows.view().shape[0], k};
    graph.operator_names.emplace_back("top_k");
    graph.nodes.push_back({ops::TopK{},
                           {g.input(rows), g.integers({k})},
                           {graph.add_value({}, shape), graph.add_value({DType::int32}, shape)}});
    g.output(graph.nodes.back().outputs[1]);
  });
}

}  // namespace
}  // namespace veery::testing
