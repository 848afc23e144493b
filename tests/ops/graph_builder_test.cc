// Models built in code and run in a session: layers, loops, variables and sizes that follow data.
#include "veery/graph_builder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "veery/error.h"
#include "veery/session.h"

namespace veery {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;
using Value = GraphBuilder::Value;
using Values = GraphBuilder::Values;

const TensorType kFloat{DType::float32};

// The first output for the first input.
std::vector<float> run(Session& session, const std::vector<float>& input) {
  assign_real_values(session.input(0), input);
  session.run();
  return real_values(session.output(0));
}

TEST(GraphBuilder, BuildsLayers) {
  GraphBuilder g;
  Value x = g.input("x", kFloat, {1, 1, 2, 1});
  x = g.pad(x, {{0, 0}, {0, 1}, {0, 0}, {0, 0}}, 1);                                // 3 -4 / 1 1
  x = g.conv(x, g.constant(kFloat, {2, 1, 1, 1}, {1, -1}), {}, {}, 1, {.low = 0});  // Both signs.
  x = g.max_pool(g.resize(x, {4, 4}, Interpolation::nearest), {4, 4});              // 3 4
  x = g.matmul(g.reshape(x, {1, -1}), g.constant(kFloat, {2, 2}, {1, 0, 10, 1}));   // 43 4
  x = g.concat({x, g.reduce(ReduceOp::sum, x, {1}, true)}, 1);
  x = g.slice(g.transpose(g.unary(UnaryOp::neg, x), {1, 0}), {1, 0}, {-1, 1});
  Session session{Program(g.build({x}))};
  EXPECT_THAT(run(session, {3, -4}), ElementsAre(-4, -47));
}

TEST(GraphBuilder, RefusesABadCallAndGoesOn) {
  GraphBuilder g;
  GraphBuilder other;
  const Value x = g.input("x", kFloat, {2});
  EXPECT_THAT([&] { g.reshape(x, {3}); }, ThrowsMessage<Error>(HasSubstr("cannot reshape [2]")));
  EXPECT_THAT([&] { other.softmax(x); }, ThrowsMessage<Error>(HasSubstr("outside the builder")));
  EXPECT_THAT([&] { g.read(x); }, ThrowsMessage<Error>(HasSubstr("not a variable")));
  const auto loop = [&](const std::function<Value(const Values&)>& condition) {
    g.while_loop({x}, condition, [](const Values& values) { return values; });
  };
  EXPECT_THAT([&] { loop([&](const Values&) { return x; }); },
              ThrowsMessage<Error>(HasSubstr("outside the builder or loop")));
  EXPECT_THAT([&] { loop([](const Values& values) { return values[0]; }); },
              ThrowsMessage<Error>(HasSubstr("one boolean")));
  Session session{Program(g.build({g.softmax(x)}))};
  EXPECT_THAT(run(session, {1, 1}), ElementsAre(0.5, 0.5));
}

TEST(GraphBuilder, NamesEachKindAsItsEnumDoes) {
  GraphBuilder g;
  const Value x = g.input("x", kFloat, {2});
  const Value truth = g.binary(BinaryOp::greater_equal, x, x);
  g.unary(UnaryOp::logical_not, g.binary(BinaryOp::logical_or, truth, truth));
  g.reduce(ReduceOp::all, truth, {0});
  g.binary(BinaryOp::pow, g.unary(UnaryOp::gelu, x), x);
  std::string names;
  for (const BuiltOperator& op : g.operators()) names += op.name + " ";
  EXPECT_EQ(names, "greater_equal logical_or logical_not reduce_all gelu pow ");
}

TEST(GraphBuilder, AddsOperationsByName) {
  GraphBuilder g;
  const Value x = g.input("x", kFloat, {1, 1, 2, 1});
  const Value rois = g.constant(kFloat, {1, 5}, {0, 0, 0, 2, 2});
  const Value crop = g.apply("roi_align", {x, rois}, {{"size", {1, 2}}, {"spatial_scale", 0.5}});
  const Values best = g.apply_all("top_k", {g.reshape(crop, {-1}), g.integers({1})});
  const Model model = g.build({best[0], crop}, {"best", "crop"});
  EXPECT_EQ(model.outputs()[1].name, "crop");
  EXPECT_EQ(g.operator_of(best[1]).index, 2);
  EXPECT_EQ(to_string(g.shape_of(crop).value_or(Shape{})), "[1, 1, 2, 1]");
  Session session{Program(model)};
  EXPECT_THAT(run(session, {0, 8}), ElementsAre(6));
  EXPECT_THAT(
      [&] {
        g.apply("roi_align", {x, rois}, {{"size", "big"}});
      },
      ThrowsMessage<Error>(HasSubstr("roi_align (operator 3): 'size' takes numbers")));
}

TEST(GraphBuilder, PassesTheMethodAndThePaddingOfAConvolution) {
  for (const auto& [method, kernel] : {std::pair{ConvMethod::gemm, "patches"},
                                       {ConvMethod::direct, "conv"},
                                       {ConvMethod::winograd, "winograd"}}) {
    GraphBuilder g;
    const Value ones = g.constant(kFloat, {1, 3, 3, 1}, std::vector<float>(9, 1));
    const Value y = g.conv(g.input("x", kFloat, {1, 1, 3, 1}), ones, {}, {.padding = {2, 0, 1, 0}},
                           1, {}, method);
    Session session{Program(g.build({y}))};
    EXPECT_THAT(run(session, {1, 2, 4}), ElementsAre(FloatNear(3, 1e-5F), FloatNear(7, 1e-5F)));
    if (cpu_tier() == "none") continue;
    EXPECT_THAT(session.profile().front().kernel, HasSubstr(kernel));
  }
}

TEST(While, PassesValuesBetweenSlotsAndGrowsThem) {
  GraphBuilder g;
  const Value one = g.constant(kFloat, {1}, {1});
  // The Fibonacci numbers under a limit. The body moves the first value to the second place.
  const Values results = g.while_loop(
      {one, one, g.constant(kFloat, {0}, {}), g.input("limit", kFloat, {1})},
      [&](const Values& v) { return g.binary(BinaryOp::less, v[1], v[3]); },
      [&](const Values& v) {
        return Values{g.binary(BinaryOp::add, v[0], v[1]), v[0], g.concat({v[2], v[1]}, 0), v[3]};
      });
  Session session{Program(g.build({results[2]}))};
  EXPECT_THAT(run(session, {10}), ElementsAre(1, 1, 2, 3, 5, 8));
  EXPECT_THAT(run(session, {0}), IsEmpty());
  EXPECT_THAT(run(session, {3}), ElementsAre(1, 1, 2));
}

TEST(Variable, SurvivesAResizeButNotAReset) {
  GraphBuilder g;
  const Tensor initial(kFloat, {});
  assign_real_values(initial.view(), std::vector{100.0F});
  const Value total = g.variable(initial.view());
  const Value sum = g.reduce(ReduceOp::sum, g.input("x", kFloat, {2}), {0});
  g.assign(total, g.binary(BinaryOp::add, g.read(total), sum));
  const Program program(g.build({g.read(total)}));
  Session session(program);
  EXPECT_THAT(run(session, {1, 2}), ElementsAre(103));
  session.resize_input(0, {3});
  EXPECT_THAT(run(session, {10, 10, 10}), ElementsAre(133));
  Session second(program);
  EXPECT_THAT(run(second, {0, 0}), ElementsAre(100));
  session.reset_state();
  EXPECT_THAT(run(session, {1, 1, 1}), ElementsAre(103));
}

TEST(Where, SizesWhatFollowsByTheData) {
  GraphBuilder g;
  const Value positions = g.cast(g.where(g.input("x", kFloat, {2, 2})), DType::float32);
  Session session{Program(g.build({g.binary(BinaryOp::add, positions, positions)}))};
  EXPECT_THAT(run(session, {0, 5, 7, 0}), ElementsAre(0, 2, 2, 0));
  EXPECT_THAT(run(session, {0, 0, 0, 0}), IsEmpty());
  EXPECT_EQ(to_string(session.output(0).shape), "[0, 2]");
}

}  // namespace
}  // namespace veery
