#include <gtest/gtest.h>

#include <cstdlib>

#include "support/test_backend.h"

namespace veery::testing {
namespace {

using ::testing::ElementsAre;
using Values = GraphBuilder::Values;

constexpr int64_t kMega = 1 << 20;

auto passes_limit(const std::string& name) {
  return fails(ErrorKind::limit, "limit " + name + " = ");
}

Session limited(const Model& model, const Limits& limits) {
  return Session(Program(model, {.limits = limits}));
}

// Counts from x up to `end`, and does `inside` to x in each round.
Values count_to(GraphBuilder& g, const Values& x, float end, const GraphBuilder::Function& inside) {
  return g.while_loop(
      x,
      [&](const Values& v) { return g.binary(BinaryOp::less, v[0], g.constant(kReal, {}, {end})); },
      [&](const Values& v) {
        inside(v);
        return Values{g.binary(BinaryOp::add, v[0], g.constant(kReal, {}, {1}))};
      });
}

Model negation() {
  GraphBuilder g;
  return g.build({g.unary(UnaryOp::neg, g.input("x", kReal, {1}))});
}

TEST(MemoryLimit, CountsTheInputsAndOutputsAndLeavesTheSessionUsable) {
  Session session = limited(negation(), {.max_memory = 6 * kMega});
  EXPECT_THAT([&] { session.resize_input(0, {2 * kMega}); }, passes_limit("max_memory"));
  EXPECT_THAT(run(session, {{2}}), ElementsAre(-2));
  session.resize_input(0, {kMega});
  EXPECT_THAT([&] { session.run(); }, fails(ErrorKind::limit, "or set VEERY_MAX_MEMORY"));
  session.resize_input(0, {1});
  EXPECT_THAT(run(session, {{3}}), ElementsAre(-3));
}

TEST(MemoryLimit, AppliesToEachSessionBesideTheWeights) {
  GraphBuilder g;
  const auto weights = g.constant(kReal, {512, 512}, Floats(512 * 512, 1));
  const Model model = g.build({g.matmul(g.input("x", kReal, {1, 512}), weights)});
  const Options tight{.backends = {"cpu"}, .limits = {.max_memory = kMega / 2}};
  if (cpu_tier() == "none") GTEST_SKIP() << "only the CPU backend packs weights";
  EXPECT_THAT([&] { Program(model, tight); }, passes_limit("max_memory"));

  const Program program(model, {.backends = {"cpu"}, .limits = {.max_memory = 2 * kMega}});
  std::vector<Session> sessions;
  for (int i = 0; i < 8; ++i) {
    sessions.emplace_back(program).resize_input(0, {128, 512});
    sessions.back().run();
  }
  EXPECT_THAT([&] { sessions[0].resize_input(0, {512, 512}); }, passes_limit("max_memory"));
}

TEST(MemoryLimit, EndsALoopThatDoublesATensor) {
  GraphBuilder g;
  const Values grown = g.while_loop(
      {g.input("x", kReal, {1})},
      [&](const Values&) { return g.constant({DType::boolean}, {}, {1}); },
      [&](const Values& v) {
        return Values{g.concat({v[0], v[0]}, 0)};
      });
  Session session = limited(g.build(grown), {.max_memory = kMega});
  EXPECT_THAT([&] { session.run(); }, passes_limit("max_memory"));
}

TEST(MemoryLimit, CountsVariablesAndGetsBackWhatIsFreed) {
  GraphBuilder g;
  const auto x = g.input("x", kReal, {1});
  for (int i = 0; i < 8; ++i) g.assign(g.variable(Tensor(kReal, {1}).view()), x);
  Session session = limited(g.build({x}), {.max_memory = kMega});
  for (int round = 0; round < 100; ++round) {
    session.resize_input(0, {10'000 + round});
    session.run();
  }
  session.resize_input(0, {50'000});
  EXPECT_THAT([&] { session.run(); }, passes_limit("max_memory"));
}

TEST(MemoryLimit, CountsTheTextThatAVariableCopies) {
  GraphBuilder g;
  const TensorType text{DType::string};
  const Tensor word(text, {1});
  const std::string letters(1000, 'a');
  word.view().as<std::string_view>()[0] = letters;
  const auto picks = g.input("picks", {DType::int32}, {1});
  g.assign(g.variable(word.view()), g.apply("gather", {g.constant(word.view()), picks}));
  Session session = limited(g.build({picks}), {.max_memory = kMega});
  session.run();
  session.resize_input(0, {2000});
  EXPECT_THAT([&] { session.run(); }, passes_limit("max_memory"));
}

TEST(LoopLimit, CountsTheRoundsOfAllLoopsInARun) {
  GraphBuilder g;
  const auto ten_rounds = [&](const Values&) {
    return count_to(g, {g.constant(kReal, {}, {0})}, 10, std::identity());
  };
  const Model model = g.build(count_to(g, {g.input("x", kReal, {})}, 5, ten_rounds));
  Session session = limited(model, {.max_loop_rounds = 55});
  for (int again = 0; again < 2; ++again) {
    EXPECT_THAT(run(session, {{0}}), ElementsAre(5));
    EXPECT_THAT([&] { run(session, {{-1}}); }, passes_limit("max_loop_rounds"));
  }
}

TEST(OperationsLimit, RefusesAHugeWindowBeforeItRuns) {
  GraphBuilder g;
  const auto image = g.input("x", kReal, {1, 2000, 2000, 1});
  const Model model = g.build({g.max_pool(image, {2000, 2000}, {.same_padding = true})});
  for (const char* backend : {"cpu", "reference"}) {
    Session session{Program(model, {.backends = {backend}})};
    EXPECT_THAT([&] { session.prepare(); }, passes_limit("max_operations"));
    session.resize_input(0, {1, 1, 2, 1});
    EXPECT_THAT(run(session, {{1, 2}}), ElementsAre(2, 2));
  }
}

TEST(OperationsLimit, CountsEveryRoundOfALoop) {
  GraphBuilder g;
  const auto x = g.input("x", kReal, {});
  Session session =
      limited(g.build(count_to(g, {x}, 1e6, std::identity())), {.max_operations = 1'000'000});
  EXPECT_THAT([&] { run(session, {{0}}); }, passes_limit("max_operations"));
  EXPECT_THAT(run(session, {{999'998}}), ElementsAre(1e6));
}

TEST(OperationsLimit, LeavesCostlyConstantsToTheRun) {
  GraphBuilder g;
  const auto image = g.constant(kReal, {1, 1000, 1000, 1}, Floats(1'000'000));
  const auto pooled = g.max_pool(image, {1000, 1000}, {.same_padding = true});
  Session session = limited(g.build({pooled}), {.max_operations = 1'000'000'000});
  EXPECT_THAT([&] { session.prepare(); }, passes_limit("max_operations"));
}

TEST(DepthLimit, CountsSubgraphsWithinSubgraphs) {
  GraphBuilder g;
  int left = 69;
  GraphBuilder::Function nest = [&](const Values& v) {
    return left-- > 0 ? g.call("level", v, nest) : Values{g.unary(UnaryOp::neg, v[0])};
  };
  const Model model = g.build(nest({g.input("x", kReal, {})}));
  EXPECT_THAT([&] { limited(model, {}); },
              fails(ErrorKind::limit, "70 deep, past the limit max_subgraph_depth = 64"));
  Session session = limited(model, {.max_subgraph_depth = 70});
  EXPECT_THAT(run(session, {{2}}), ElementsAre(-2));
}

// NOLINTBEGIN(concurrency-mt-unsafe)
TEST(Limits, ComeFromTheEnvironmentUnlessGiven) {
  const auto grow = [](const Limits& limits) {
    limited(negation(), limits).resize_input(0, {1000});
  };
  setenv("VEERY_MAX_MEMORY", "2e3", 1);
  EXPECT_THAT([&] { grow({}); }, fails(ErrorKind::limit, "max_memory = 2000;"));
  EXPECT_NO_THROW(grow({.max_memory = 5000}));
  setenv("VEERY_MAX_MEMORY", "inf", 1);
  EXPECT_NO_THROW(grow({}));
  for (const char* wrong : {"8 GB", "-1", "nan"}) {
    setenv("VEERY_MAX_MEMORY", wrong, 1);
    EXPECT_THAT([&] { grow({}); }, fails(ErrorKind::invalid_argument, "VEERY_MAX_MEMORY must be"));
  }
  unsetenv("VEERY_MAX_MEMORY");
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace
}  // namespace veery::testing
