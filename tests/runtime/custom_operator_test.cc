#include "veery/custom_operator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/tflite_writer.h"
#include "veery/error.h"
#include "veery/session.h"

namespace veery::tflite {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

// -Mine(Mine(x)), whose two nodes have the options {1} and {2}.
Program program_with(const CustomOperator& function) {
  Writer w;
  const Ints ids{w.floats({3}), w.floats({}), w.floats({}), w.floats({})};
  w.add<void>(Code::CUSTOM, {ids[0]}, {ids[1]}, 0, "Mine", {1});
  w.add<void>(Code::CUSTOM, {ids[1]}, {ids[2]}, 0, "Mine", {2});
  w.add(Code::NEG, {ids[2]}, {ids[3]});
  return Program(load(w.finish({ids[0]}, {ids[3]})), {.custom_operators = {{"Mine", function}}});
}

std::vector<float> run(Session& session, const std::vector<float>& input) {
  assign_real_values(session.input(0), input);
  session.run();
  return real_values(session.output(0));
}

TEST(CustomOperator, GetsItsNodesOptionsAndSizesItsOutput) {
  Session session(program_with([](CustomCall& call) {
    std::vector<float> kept = real_values(call.inputs()[0]);
    std::erase(kept, static_cast<float>(call.options()[0]));
    assign_real_values(call.allocate_output(0, {std::ssize(kept)}), kept);
  }));
  EXPECT_THAT(run(session, {1, 2, 3}), ElementsAre(-3));
  EXPECT_THAT(run(session, {1, 2, 1}), IsEmpty());
  EXPECT_THAT(run(session, {3, 4, 5}), ElementsAre(-3, -4, -5));
}

TEST(CustomOperator, HasStatePerNodeAndSession) {
  const Program program = program_with([](CustomCall& call) {
    if (!call.state().has_value()) call.state() = 0.0F;
    auto& sum = std::any_cast<float&>(call.state());
    sum += call.inputs()[0].as<float>()[0];
    call.set_output(0, {&call.outputs()[0].type, {}, &sum});
  });
  Session session(program);
  Session other(program);
  EXPECT_THAT(run(session, {1, 0, 0}), ElementsAre(-1));
  EXPECT_THAT(run(session, {1, 0, 0}), ElementsAre(-3));
  EXPECT_THAT(run(other, {1, 0, 0}), ElementsAre(-1));
  session.reset_state();
  EXPECT_THAT(run(session, {1, 0, 0}), ElementsAre(-1));
}

TEST(CustomOperator, ItsExceptionLeavesTheSessionUsable) {
  Session session(program_with([](CustomCall& call) {
    if (call.inputs()[0].as<float>()[0] < 0) throw std::domain_error("negative");
    call.set_output(0, call.inputs()[0]);
  }));
  EXPECT_THROW(run(session, {-1, 2, 3}), std::domain_error);
  EXPECT_THAT(run(session, {1, 2, 3}), ElementsAre(-1, -2, -3));
}

TEST(CustomOperator, MistakesAreNamed) {
  const auto expect = [](const std::string& words, const CustomOperator& function) {
    Session session(program_with(function));
    EXPECT_THAT([&] { session.run(); },
                ThrowsMessage<Error>(AllOf(HasSubstr("Mine (operator 0)"), HasSubstr(words))));
  };
  expect("did not give output 0", [](CustomCall&) {});
  expect("there is no output 1", [](CustomCall& call) { call.allocate_output(1, {}); });
  expect("cannot have shape [-1]", [](CustomCall& call) { call.allocate_output(0, {-1}); });
  expect("must be float32, not int8",
         [](CustomCall& call) { call.set_output(0, Tensor({DType::int8}, {}).view()); });
  EXPECT_THAT([] { program_with(nullptr); }, ThrowsMessage<Error>(HasSubstr("has no function")));
}

}  // namespace
}  // namespace veery::tflite
