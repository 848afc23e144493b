#include <gtest/gtest.h>

#include <cfenv>
#include <cfloat>

#include "runtime/flush_denormals.h"
#include "support/busy_model.h"

namespace veery::testing {
namespace {

using ::testing::Each;
using Values = GraphBuilder::Values;

// Gives the test another mode than Veery's.
class CallersMode : public ::testing::Test {
 protected:
  CallersMode() { std::fesetround(FE_UPWARD); }
  ~CallersMode() override { std::fesetround(FE_TONEAREST); }

  static bool is_in_force() {
    const volatile float smallest = FLT_MIN;
    const volatile float one = 1;
    return smallest / 2 > 0 && one + smallest > 1;
  }
};

TEST_F(CallersMode, IsBackAfterARunAndAfterAnError) {
  Session session{
      Program(BusyModel::build(), {.threads = 2, .limits = {.max_operations = 5'000'000}})};
  BusyModel::result(session, 1);
  EXPECT_TRUE(is_in_force());
  EXPECT_THROW(BusyModel::result(session, 100), Error);
  EXPECT_TRUE(is_in_force());
}

TEST_F(CallersMode, HoldsInACustomOperatorAndInTheWatcher) {
  std::vector<bool> seen;
  GraphBuilder g;
  const auto x = g.input("x", kReal, {});
  const Values same = g.custom("same", {x}, {g.info(x)}, [&](CustomCall& call) {
    seen.push_back(is_in_force());
    call.set_output(0, call.inputs()[0]);
  });
  const Values endless = g.while_loop(
      same, [&](const Values& v) { return g.binary(BinaryOp::equal, v[0], v[0]); },
      std::identity());
  Session session{Program(g.build(endless), {.limits = {.max_loop_rounds = UINT64_MAX}})};
  session.set_watcher([&] {
    seen.push_back(is_in_force());
    throw std::domain_error("enough");
  });
  EXPECT_THROW(session.run(), std::domain_error);
  EXPECT_THAT(seen, ::testing::ElementsAre(true, true));
  EXPECT_TRUE(is_in_force());
}

// Folded constants, values computed while planning, tables and the run itself all round.
TEST_F(CallersMode, ChangesNoResult) {
  const FloatMode nearest;
  GraphBuilder g;
  const TensorType bytes{DType::int8, {{0.013F}, {3}}};
  const auto x = g.input("x", kReal, {500});
  const auto thirds =
      g.binary(BinaryOp::div, g.constant(kReal, {500}, waves(500, 1)), g.constant(kReal, {}, {3}));
  const auto sum = g.binary(BinaryOp::add, x, thirds);
  const auto table = g.unary(UnaryOp::gelu, g.unary(UnaryOp::identity, sum, {.type = bytes}));
  const Model model =
      g.build({g.binary(BinaryOp::mul, sum, g.unary(UnaryOp::identity, table, {.type = kReal}))});
  const Floats input = waves(500, 2);
  const auto result = [&](const char* backend, int rounding) {
    std::fesetround(rounding);
    Session session{Program(model, {.backends = {backend}})};
    session.prepare();
    return run(session, {input});
  };
  for (const char* backend : {"cpu", "reference"}) {
    const Floats expected = result(backend, FE_TONEAREST);
    for (const int rounding : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
      EXPECT_EQ(result(backend, rounding), expected) << backend;
    }
  }
}

TEST(FloatExceptions, DoNotTrapInARun) {
  GraphBuilder g;
  const auto x = g.input("x", kReal, {1});
  const Model model =
      g.build({g.binary(BinaryOp::div, x, g.unary(UnaryOp::log, g.constant(kReal, {}, {1})))});
  std::feclearexcept(FE_ALL_EXCEPT);
  if (feenableexcept(FE_DIVBYZERO) < 0) GTEST_SKIP() << "this processor has no traps";
  Session session{Program(model)};
  const Floats result = run(session, {{1}});
  EXPECT_EQ(std::fetestexcept(FE_DIVBYZERO), 0);
  fedisableexcept(FE_DIVBYZERO);
  EXPECT_THAT(result, Each(INFINITY));
}

// Were they not flushed, each output would be 64 * 1e-40 * 1e30.
TEST(Denormals, CountAsZeroOnEveryThread) {
  GraphBuilder g;
  const auto weights = g.constant(kReal, {64, 64}, Floats(4096, 1e30F));
  const Model model = g.build({g.matmul(g.input("x", kReal, {512, 64}), weights)});
  for (const char* backend : {"cpu", "reference"}) {
    Session session{Program(model, {.backends = {backend}, .threads = 2})};
    std::ranges::fill(session.input(0).as<float>(), 1e-40F);
    for (int round = 0; round < 5; ++round) EXPECT_EQ(run(session, {}), Floats(32768)) << backend;
  }
}

}  // namespace
}  // namespace veery::testing
