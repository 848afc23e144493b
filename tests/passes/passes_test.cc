#include "passes/passes.h"

#include <gtest/gtest.h>

#include "ops/elementwise.h"
#include "support/random_graph.h"

namespace veery::testing {
namespace {

const ops::Unary kNegate{ops::Unary::Kind::neg};

TEST(FoldConstants, ComputesLargeResultsOnlyWhenTheyAreLoaded) {
  RandomGraph g(0, Numerics::float32);
  const ValueId weights = g.constant({}, {5000});
  const ValueId negated = g.add(kNegate, {weights});
  g.add(ops::Binary{}, {g.input({5000}), negated});
  fold_constants(g.graph(), {});
  ASSERT_EQ(g.graph().nodes.size(), 1U);
  EXPECT_FALSE(g[negated].constant->is_in_memory());
  EXPECT_EQ(g[negated].constant->load()->as<float>()[4999],
            -g[weights].constant->load()->as<float>()[4999]);
}

TEST(FoldConstants, ALongChainDoesNotRecurse) {
  RandomGraph g(0, Numerics::float32);
  const ValueId first = g.constant({}, {1100});
  ValueId last = first;
  for (int i = 0; i < 2000; ++i)
    last = g.add(ops::Binary{ops::Binary::Kind::max}, {last, g.add(ops::Unary{}, {last})});
  fold_constants(g.graph(), {});
  EXPECT_TRUE(g.graph().nodes.empty());
  EXPECT_EQ(g[last].constant->load()->as<float>()[7], g[first].constant->load()->as<float>()[7]);
}

TEST(RemoveDeadNodes, KeepsOnlyWhatOutputsNeedUnlessAllIsKept) {
  RandomGraph g(0, Numerics::float32);
  const ValueId input = g.input({3});
  g.add(kNegate, {g.add(kNegate, {input})});
  const ValueId result = g.add(kNegate, {input});
  Graph graph = g.module().graphs[0];
  remove_dead_nodes(graph, {.keep_source_values = true});
  EXPECT_EQ(graph.nodes.size(), 3U);
  remove_dead_nodes(graph, {});
  ASSERT_EQ(graph.nodes.size(), 1U);
  EXPECT_EQ(graph.nodes[0].outputs[0], result);
}

}  // namespace
}  // namespace veery::testing
