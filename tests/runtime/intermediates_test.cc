#include <gtest/gtest.h>

#include "support/busy_model.h"
#include "support/tflite_writer.h"

namespace veery::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

// Operators 0 to 3 compute -(|x + x|)^2. Operator 4, x * (x + x), is dead.
Model chain() {
  GraphBuilder g;
  const auto x = g.input("x", kReal, {2});
  const auto doubled = g.binary(BinaryOp::add, x, x);
  const auto y = g.unary(UnaryOp::neg, g.unary(UnaryOp::square, g.unary(UnaryOp::abs, doubled)));
  g.binary(BinaryOp::mul, x, doubled);
  return g.build({y});
}

// Its strides are hoisted, one of its weights is folded, and its last product is dead.
Model residual_block() {
  GraphBuilder g;
  const auto weights = [&](const Shape& shape) {
    return g.constant(kReal, shape, waves(shape.element_count(), 1));
  };
  const auto x = g.input("x", kReal, {1, 7, 7, 4});
  const auto wide =
      g.conv(x, g.unary(UnaryOp::neg, weights({4, 3, 3, 4})), {}, {.same_padding = true});
  const auto sum =
      g.unary(UnaryOp::tanh, g.binary(BinaryOp::add, g.conv(wide, weights({4, 1, 1, 4})), x));
  const auto y = g.conv(sum, weights({2, 1, 1, 4}), {}, {.stride = {2, 2}});
  g.matmul(y, g.unary(UnaryOp::abs, weights({2, 3})));
  return g.build({g.softmax(y)});
}

TEST(Intermediates, TakeLinearWorkInAnyOrder) {
  constexpr int kCount = 200;
  GraphBuilder g;
  const auto x = g.input("x", kReal, {1});
  auto sum = x;
  for (int i = 0; i <= kCount; ++i) sum = g.binary(BinaryOp::add, sum, x);
  const Model model = g.build({sum});
  const std::vector<OperatorInfo> operators = model.operators();
  for (const bool backwards : {false, true}) {
    size_t nodes = 0;
    int compilations = 0;
    const TestBackend mock{.on_compile = [&](size_t count) {
      nodes += count;
      ++compilations;
    }};
    Session session(program_with(model, {mock}, {.backends = {"mock"}}));
    for (const float value : {1.0F, 2.0F}) {
      run(session, {{value}});
      for (int i = 0; i < kCount; ++i) {
        const int op = backwards ? kCount - 1 - i : i;
        EXPECT_THAT(real_values(session.tensor(operators[op].outputs[0])),
                    ElementsAre(value * (op + 2)));
      }
    }
    EXPECT_LT(nodes, 7 * kCount);
    EXPECT_LT(compilations, 70);
  }
}

TEST(Intermediates, AreComputedOnceAndThenKept) {
  const Model model = chain();
  int compiled = 0;
  const Program program = program_with(model, {{.on_compile = [&](size_t) { ++compiled; }}},
                                       {.backends = {"mock", "cpu"}});
  Session session(program);
  const TensorView x = session.input(0);
  run(session, {{1, -2}});
  const void* y = session.output(0).data;
  const int magnitude = result_of(model, 1);
  EXPECT_FALSE(session.held_tensor(magnitude));
  EXPECT_EQ(session.shape(magnitude), Shape{2});
  EXPECT_THAT(real_values(session.tensor(magnitude)), ElementsAre(2, 4));
  EXPECT_EQ(compiled, 2);  // The same backend computed the sum again.

  EXPECT_THAT(run(session, {{3, 4}}), ElementsAre(-36, -64));
  EXPECT_EQ(session.input(0).data, x.data);
  EXPECT_EQ(session.output(0).data, y);
  EXPECT_THAT(real_values(session.tensor(magnitude)), ElementsAre(6, 8));
  // What follows from a kept tensor does not need the input, which counts as changed.
  EXPECT_THAT(real_values(session.tensor(result_of(model, 2))), ElementsAre(36, 64));
  EXPECT_EQ(compiled, 2);

  Session other(program);
  run(other, {{3, 4}});
  EXPECT_FALSE(other.held_tensor(magnitude));
}

TEST(Intermediates, LeaveTheRestFused) {
  if (cpu_tier() == "none") GTEST_SKIP() << "this processor has no CPU tier";
  Session session{Program(chain(), {.backends = {"cpu"}})};
  EXPECT_EQ(session.profile().size(), 1U);
  session.tensor(result_of(chain(), 1));
  EXPECT_EQ(session.profile().size(), 2U);
}

TEST(Intermediates, AreRightWhateverThePassesDid) {
  const Model model = residual_block();
  const int count = static_cast<int>(model.operators().size());
  Session all{Program(model, {.backends = {"reference"}, .keep_all_tensors = true})};
  for (int first = 0; first < count; ++first) {
    Session session{Program(model)};
    for (const int64_t side : {7, 7, 4}) {
      for (Session* each : {&all, &session}) {
        each->resize_input(0, {1, side, side, 4});
        run(*each, {waves(side * side * 4, static_cast<float>(first + side))});
      }
      for (int step = 0; step < count; ++step) {
        const int index = result_of(model, (first + step * (count - 1)) % count);
        SCOPED_TRACE(index);
        const TensorView tensor = session.tensor(index);
        ASSERT_EQ(tensor.shape, all.tensor(index).shape);
        EXPECT_THAT(real_values(tensor),
                    Pointwise(FloatNear(1e-4), real_values(all.tensor(index))));
      }
      session.note_input_exposed(0);  // From here on nothing can be computed again.
    }
  }
}

TEST(Intermediates, AreRefusedIfTheInputMayHaveChanged) {
  const Model model = chain();
  const Program program(model, {.keep_all_tensors_name = "preserve_them"});
  std::array<float, 2> memory{1, -2};
  const std::vector<std::function<void(Session&)>> changes{
      [](Session& s) { s.input(0); },
      [](Session& s) { s.note_input_changed(0); },
      [&](Session& s) {
        s.set_input(0, {&kReal, {2}, memory.data()});
      },
      [](Session& s) { s.resize_input(0, {3}); },
      [](Session& s) { s.note_input_exposed(0), s.run(); },
      [&](Session& s) {
        s.bind_input(0, {&kReal, {2}, memory.data()}), s.run();
      },
      [&](Session& s) {
        s.bind_input(0, {&kReal, {2}, memory.data()}), s.run(), s.unbind();
      },
  };
  for (const auto& change : changes) {
    Session session(program);
    run(session, {{5, 5}});
    change(session);
    for (const int op : {1, 4}) {
      EXPECT_THAT([&] { session.tensor(result_of(model, op)); },
                  fails(ErrorKind::invalid_argument, "or set preserve_them"));
    }
    session.resize_input(0, {2});
    run(session, {{1, -2}});
    session.note_input_changed(0);
    EXPECT_THAT(real_values(session.tensor(result_of(model, 1))), ElementsAre(2, 4));
    EXPECT_THAT(real_values(session.tensor(result_of(model, 4))), ElementsAre(2, 8));
  }
}

TEST(Intermediates, NeedAWholeRun) {
  const Model model = chain();
  bool broken = false;
  const TestBackend mock{.on_step = [&] {
    if (broken) throw Error(ErrorKind::backend, "lost");
  }};
  Session session(program_with(model, {mock}, {.backends = {"mock"}}));
  const auto read = [&] { return real_values(session.tensor(result_of(model, 1))); };
  EXPECT_THAT(read, fails(ErrorKind::invalid_argument, "no run has finished"));
  run(session, {{1, 2}});
  EXPECT_THAT(read(), ElementsAre(2, 4));
  broken = true;
  EXPECT_THROW(run(session, {{3, 4}}), Error);
  EXPECT_THAT(read, fails(ErrorKind::invalid_argument, "no run has finished"));
  EXPECT_THAT([&] { session.tensor(99); }, fails(ErrorKind::invalid_argument, "does not exist"));
  EXPECT_THAT([&] { session.keep(-1); }, fails(ErrorKind::invalid_argument, "does not exist"));
}

TEST(Intermediates, LeaveVariablesAlone) {
  GraphBuilder g;
  const auto total = g.variable(Tensor(kReal, {1}).view());
  const auto sum = g.binary(BinaryOp::add, g.read(total), g.input("x", kReal, {1}));
  g.assign(total, sum);
  g.unary(UnaryOp::neg, g.read(total));
  const Model model = g.build({g.unary(UnaryOp::square, sum)});
  const int count = static_cast<int>(model.operators().size());
  const int dead = result_of(model, count - 2);
  const int summed = model.operators()[count - 1].inputs[0];
  Session session{Program(model)};
  run(session, {{2}});
  run(session, {{3}});
  EXPECT_THAT(real_values(session.tensor(summed)), ElementsAre(5));  // What was read is at hand.
  EXPECT_THAT([&] { session.tensor(dead); },
              fails(ErrorKind::invalid_argument, "; set keep_all_tensors"));
  EXPECT_FALSE(session.keep(dead));
  EXPECT_THAT(run(session, {{1}}), ElementsAre(36));
}

TEST(Intermediates, DoNotDrawRandomNumbersAgain) {
  tflite::Writer w;
  const tflite::Ints ids{w.floats({3}),
                         w.tensor(tflite::Type::INT32, {1}, tflite::raw(tflite::Ints{3})),
                         w.floats({3}), w.floats({3})};
  w.add(tflite::Code::RANDOM_UNIFORM, {ids[1]}, {ids[2]});
  w.add(tflite::Code::ADD, {ids[0], ids[2]}, {ids[3]});
  Session session{Program(tflite::load(w.finish({ids[0]}, {ids[3]})))};
  session.run();
  EXPECT_THAT([&] { session.tensor(ids[2]); },
              fails(ErrorKind::invalid_argument, "random numbers"));
  const Floats drawn = run(session, {});
  EXPECT_EQ(real_values(session.tensor(ids[2])), drawn);
}

TEST(Intermediates, DoNotCallCustomOperatorsAgain) {
  tflite::Writer w;
  const tflite::Ints ids{w.floats({1}), w.floats({1}), w.floats({1})};
  w.add<void>(tflite::Code::CUSTOM, {ids[0]}, {ids[1]}, 0, "Mine");
  w.add(tflite::Code::NEG, {ids[1]}, {ids[2]});
  int calls = 0;
  const auto mine = [&](CustomCall& call) { ++calls, call.set_output(0, call.inputs()[0]); };
  Session session{
      Program(tflite::load(w.finish({ids[0]}, {ids[1]})), {.custom_operators = {{"Mine", mine}}})};
  run(session, {{4}});
  EXPECT_THAT([&] { session.tensor(ids[2]); },
              fails(ErrorKind::invalid_argument, "Mine (operator 0)"));
  EXPECT_EQ(calls, 1);
  run(session, {{5}});
  EXPECT_THAT(real_values(session.tensor(ids[2])), ElementsAre(-5));
}

}  // namespace
}  // namespace veery::testing
