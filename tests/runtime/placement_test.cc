#include <gtest/gtest.h>

#include "support/test_backend.h"
#include "support/tflite_writer.h"

namespace veery::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Optional;

// ((x + x) * x + x) + x, and a dead negation.
Model polynomial() {
  GraphBuilder g;
  const auto x = g.input("x", kReal, {2});
  auto y = g.binary(BinaryOp::mul, g.binary(BinaryOp::add, x, x), x);
  y = g.binary(BinaryOp::add, g.binary(BinaryOp::add, y, x), x);
  g.unary(UnaryOp::neg, x);
  return g.build({y});
}

void expect_polynomial(const Program& program) {
  Session session(program);
  EXPECT_THAT(run(session, {{1, 3}}), ElementsAre(4, 24));
}

// WHERE runs only on the reference backend.
Model with_where() {
  GraphBuilder g;
  const auto x = g.input("x", kReal, {2});
  return g.build({g.where(g.binary(BinaryOp::add, x, x))});
}

void fail_on_two_nodes(size_t nodes) {
  if (nodes == 2) throw Error(ErrorKind::backend, "out of registers");
}

class Placing : public ::testing::Test {
  void SetUp() override {
    if (cpu_tier() == "none") GTEST_SKIP() << "this processor has no CPU tier";
  }
};

TEST_F(Placing, FollowsTheOrderOfPreference) {
  const Program program = program_with(polynomial(), {{}}, {.backends = {"mock", "cpu", "mock"}});
  EXPECT_THAT(backends_of(program), ElementsAre("mock", "cpu", "mock", "mock", "none"));
  EXPECT_EQ(program.placements()[1].reason, "mock: not an add");
  expect_polynomial(program);
  EXPECT_THAT(backends_of(program_with(polynomial(), {{}}, {.backends = {"cpu", "mock"}})),
              ElementsAre("cpu", "cpu", "cpu", "cpu", "none"));
}

TEST_F(Placing, AsksAHintedBackendFirstEvenIfItIsNotPreferred) {
  const Program program = program_with(
      polynomial(), {{}},
      {.backends = {"cpu"}, .hints = {{0, 1, "mock"}, {0, 2, "mock"}, {0, 3, "reference"}}});
  EXPECT_THAT(backends_of(program), ElementsAre("cpu", "cpu", "mock", "reference", "none"));
  EXPECT_EQ(program.placements()[1].reason, "mock: not an add");
  expect_polynomial(program);
}

TEST_F(Placing, RefusesHintsThatMakeNoSense) {
  const auto with = [](std::vector<Hint> hints) {
    return [hints = std::move(hints)] { Program(polynomial(), {.hints = hints}); };
  };
  EXPECT_THAT(with({{0, 5, "cpu"}}),
              fails(ErrorKind::invalid_argument, "operator 5: subgraph 0 has 5"));
  EXPECT_THAT(with({{-1, 0, "cpu"}}), fails(ErrorKind::invalid_argument, "subgraph -1"));
  EXPECT_THAT(with({{0, 0, "tpu"}}), fails(ErrorKind::invalid_argument, "unknown backend 'tpu'"));
  EXPECT_THAT(with({{0, 0, "cpu"}, {0, 0, "reference"}}),
              fails(ErrorKind::invalid_argument, "both cpu and reference"));
}

TEST_F(Placing, StrictModeUsesOnlyWhatWasAskedFor) {
  EXPECT_THAT([] { program_with(polynomial(), {{}}, {.backends = {"mock"}, .strict = true}); },
              fails(ErrorKind::unsupported, "(operator 1): mock: not an add"));
  EXPECT_THAT(
      [] {
        program_with(polynomial(), {{}},
                     {.backends = {"cpu"}, .hints = {{0, 1, "mock"}}, .strict = true});
      },
      fails(ErrorKind::unsupported, "(operator 1): mock: not an add"));
  EXPECT_THAT([] { Program(with_where(), {.backends = {"cpu"}, .strict = true}); },
              fails(ErrorKind::unsupported, "its sizes depend on data"));
  expect_polynomial(
      program_with(polynomial(), {{}}, {.backends = {"mock", "cpu"}, .strict = true}));
  EXPECT_THAT(
      backends_of(Program(with_where(), {.backends = {"cpu", "reference"}, .strict = true})),
      ElementsAre("cpu", "reference"));
}

TEST_F(Placing, StrictModeRefusesBeforeItCompiles) {
  int compiled = 0;
  const TestBackend mock{.on_compile = [&](size_t) { ++compiled; }};
  EXPECT_THROW(program_with(polynomial(), {mock}, {.backends = {"mock"}, .strict = true}), Error);
  EXPECT_EQ(compiled, 0);
}

TEST_F(Placing, AFailedCompileHandsItsNodesToTheNextBackend) {
  int compiled = 0;
  const TestBackend mock{.on_compile = [&](size_t nodes) {
    ++compiled;
    fail_on_two_nodes(nodes);
  }};
  const TestBackend spare{.name = "spare", .on_compile = fail_on_two_nodes};
  const Program program =
      program_with(polynomial(), {mock, spare}, {.backends = {"mock", "spare", "cpu"}});
  EXPECT_THAT(backends_of(program), ElementsAre("mock", "cpu", "cpu", "cpu", "none"));
  EXPECT_EQ(
      program.placements()[2].reason,
      "mock: failed to compile: out of registers; spare: failed to compile: out of registers");
  EXPECT_EQ(compiled, 2);
  expect_polynomial(program);
  EXPECT_THAT(
      [&] {
        program_with(polynomial(), {mock}, {.backends = {"mock", "cpu"}, .strict = true});
      },
      fails(ErrorKind::backend, "(operator 2): out of registers"));
}

TEST_F(Placing, AFaultOfTheModelIsNotHandedOn) {
  const TestBackend mock{
      .on_compile = [](size_t) { throw Error(ErrorKind::invalid_model, "bad weights"); }};
  EXPECT_THAT([&] { program_with(polynomial(), {mock}, {.backends = {"mock"}}); },
              fails(ErrorKind::invalid_model, "bad weights"));
}

TEST_F(Placing, AFailedRunLeavesTheSessionUsable) {
  for (const bool has_own_memory : {false, true}) {
    int steps = 0;
    const TestBackend mock{.has_own_memory = has_own_memory, .on_step = [&] {
                             if (++steps == 2) throw Error(ErrorKind::backend, "device lost");
                           }};
    Session session(program_with(polynomial(), {mock}, {.backends = {"mock", "cpu"}}));
    EXPECT_THAT(
        [&] {
          run(session, {{5, 5}});
        },
        fails(ErrorKind::backend, "(operator 2): device lost"));
    EXPECT_THAT(run(session, {{1, 3}}), ElementsAre(4, 24));
  }
}

TEST_F(Placing, CpuAndReferenceShareMemoryUnlessImportIsOff) {
  Options options{.backends = {"cpu"}, .hints = {{0, 1, "reference"}}};
  Session sharing{Program(polynomial(), options)};
  EXPECT_THAT(transfers(sharing), IsEmpty());
  options.allow_import = false;
  Session copying{Program(polynomial(), options)};
  EXPECT_THAT(transfers(copying),
              ElementsAre("copy tensor 1 from cpu", "copy tensor 2 from reference"));
  EXPECT_THAT(run(copying, {{1, 3}}), ElementsAre(4, 24));
}

TEST_F(Placing, TheSupportQueryAnswersForEachOperatorAndBackend) {
  tflite::Writer w;
  const tflite::Ints ids{w.floats({3}), w.floats({}), w.floats({}), w.floats({}),
                         w.tensor(tflite::Type::INT64, {})};
  w.add(tflite::Code::NEG, {ids[0]}, {ids[1]});
  w.add(tflite::Code::ABS, {ids[0]}, {ids[2]});
  w.add<void>(tflite::Code::CUSTOM, {ids[1]}, {ids[3]}, 0, "Mine");
  w.add(tflite::Code::WHERE, {ids[3]}, {ids[4]});
  const Model model = tflite::load(w.finish({ids[0]}, {ids[4]}));
  std::vector<std::string> lines;
  for (const Support& support : Program::support(model, {.backends = {"cpu"}, .strict = true})) {
    std::string& line = lines.emplace_back(support.name + (support.runs ? "" : " unused"));
    for (const auto& [backend, refusal] : support.answers)
      line += " " + backend + (refusal ? ":no" : ":yes");
  }
  EXPECT_THAT(lines, ElementsAre("NEG cpu:yes reference:yes", "ABS unused cpu:yes reference:yes",
                                 "Mine cpu:no reference:no", "WHERE cpu:no reference:yes"));
  const Options custom{.backends = {"cpu"}, .custom_operators = {{"Mine", [](CustomCall&) {}}}};
  EXPECT_THAT(Program::support(model, custom)[2].answers[0].refusal,
              Optional(std::string("its sizes depend on data")));
  EXPECT_FALSE(Program::support(model, custom)[2].answers[1].refusal);
}

}  // namespace
}  // namespace veery::testing
