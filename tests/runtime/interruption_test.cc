#include <gtest/gtest.h>

#include <future>

#include "support/test_backend.h"

namespace veery::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using Values = GraphBuilder::Values;

// Adds `step` to x while x is below 3, which with a step of 0 is for ever.
Values count_up(GraphBuilder& g, const Values& x_and_step) {
  return g.while_loop(
      x_and_step,
      [&](const Values& v) { return g.binary(BinaryOp::less, v[0], g.constant(kReal, {}, {3})); },
      [&](const Values& v) {
        return Values{g.binary(BinaryOp::add, v[0], v[1]), v[1]};
      });
}

Model counter() {
  GraphBuilder g;
  return g.build(count_up(g, {g.input("x", kReal, {}), g.input("step", kReal, {})}));
}

TEST(Cancel, EndsALoopFromAnotherThread) {
  Session session{Program(counter())};
  auto running = std::async(std::launch::async, [&] { run(session, {{0}, {0}}); });
  while (running.wait_for(1ms) != std::future_status::ready) session.cancel();
  try {
    running.get();
    FAIL() << "the loop ended";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::cancelled);
  }
  session.cancel();  // No run is in progress.
  EXPECT_THAT(run(session, {{0}, {2}}), ElementsAre(4));
}

TEST(Cancel, EndsARunBeforeItsNextStepButNotWithinADevicesQueue) {
  GraphBuilder g;
  const auto x = g.input("x", kReal, {1});
  const auto tripled = g.binary(BinaryOp::add, g.binary(BinaryOp::add, x, x), x);
  const Model model = g.build({g.unary(UnaryOp::neg, tripled)});
  for (const bool has_own_memory : {false, true}) {
    std::optional<Session> session;
    int steps = 0;
    const TestBackend mock{.has_own_memory = has_own_memory, .on_step = [&] {
                             if (++steps == 1) session->cancel();
                           }};
    session.emplace(program_with(model, {mock}, {.backends = {"mock"}}));
    EXPECT_THAT([&] { session->run(); }, fails(ErrorKind::cancelled, "cancelled"));
    EXPECT_EQ(steps, has_own_memory ? 2 : 1);
    EXPECT_THAT(run(*session, {{2}}), ElementsAre(-6));
  }
}

TEST(LoopTimeout, EndsAnEndlessLoop) {
  Session session{Program(counter())};
  session.set_loop_timeout(2ms);
  EXPECT_THAT(
      [&] {
        run(session, {{0}, {0}});
      },
      fails(ErrorKind::timed_out, "limit of 0.002 seconds"));
  session.set_loop_timeout(std::chrono::nanoseconds::max());
  EXPECT_THAT(run(session, {{0}, {2}}), ElementsAre(4));
  EXPECT_THAT([&] { session.set_loop_timeout(-1ms); },
              fails(ErrorKind::invalid_argument, "negative"));
}

TEST(LoopTimeout, IsNotRestartedByALoopInside) {
  GraphBuilder g;
  const Values results = g.while_loop(
      {g.input("x", kReal, {}), g.input("step", kReal, {})},
      [&](const Values& v) { return g.binary(BinaryOp::equal, v[1], v[1]); },
      [&](const Values& v) { return count_up(g, v); });
  Session session{Program(g.build(results))};
  session.set_loop_timeout(2ms);
  EXPECT_THAT([&] { run(session, {{0}, {1}}); }, fails(ErrorKind::timed_out, "limit"));
}

}  // namespace
}  // namespace veery::testing
