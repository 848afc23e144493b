// The nine ways in which Arm NN's tests split a small network between two backends.
#include <gtest/gtest.h>

#include "graph/fail.h"
#include "support/test_backend.h"

namespace veery::testing {
namespace {

using ::testing::ElementsAreArray;
using ::testing::HasSubstr;

const Floats kA{1, 1, 2, 2, 2, 3, 4, 4, 5, 5, 6, 6};
const Floats kOtherA{1, 1, 2, 2, 2, 3, 4, 4, 5, 5, 6, 0};
const Floats kB{0, 1, 1, 2, 3, 3, 3, 4, 4, 5, 5, 6};
const Floats kC{12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1};
const Floats kD{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
const Floats kR{11, 9, 7, 5, 3, 1, -1, -3, -5, -7, -9, -11};
const Floats kS{13, 11, 11, 9, 7, 7, 7, 5, 5, 3, 3, -5};
const Shape kImages{2, 3, 2, 1};
const Shape kTallImages{2, 4, 2, 1};

Floats taller(Floats values) {
  const Floats start(values.begin(), values.begin() + 4);
  values.insert(values.end(), start.begin(), start.end());
  return values;
}

// second(C, first(A, B)), then maybe a max pool.
Model two_binaries(BinaryOp first, BinaryOp second, const Shape& shape,
                   std::optional<std::array<int, 2>> pool = {}) {
  GraphBuilder g;
  const auto a = g.input("a", kReal, shape);
  const auto b = g.input("b", kReal, shape);
  const auto c = g.input("c", kReal, shape);
  const auto result = g.binary(second, c, g.binary(first, a, b));
  return g.build({pool ? g.max_pool(result, *pool, {.stride = *pool}) : result});
}

Model maximum_of_sum() {
  GraphBuilder g;
  const auto a = g.input("a", kReal, kImages);
  const auto b = g.input("b", kReal, kImages);
  return g.build({g.max_pool(g.binary(BinaryOp::add, a, b), {3, 2})});
}

Model sum_with_maximum() {
  GraphBuilder g;
  const auto d = g.input("d", kReal, kImages);
  const auto offsets = g.input("offsets", kReal, {2, 1, 1, 1});
  return g.build({g.binary(BinaryOp::add, g.max_pool(d, {3, 2}), offsets)});
}

struct Expected {
  std::vector<std::string> backends;  // Of the operators, each of which reads the one before.
  Transfer crossings;
  Floats output;
};

// Runs on the caller's own buffers, checks the crossings, and returns the profile.
std::vector<StepProfile> check(const Program& program, const std::vector<Floats>& inputs,
                               const Expected& expected) {
  EXPECT_THAT(backends_of(program), ElementsAreArray(expected.backends));
  constexpr size_t kRoom = 32;
  alignas(64) std::array<std::array<float, kRoom>, 4> memory{};
  Session session(program);
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::ranges::copy(inputs[i], memory[i].begin());
    session.bind_input(i, {&kReal, session.inputs()[i].shape, memory[i].data()}, sizeof(memory[i]));
  }
  session.bind_output(0, std::as_writable_bytes(std::span(memory[3])));
  session.run();
  EXPECT_THAT(std::span(memory[3]).first(expected.output.size()),
              ElementsAreArray(expected.output));

  const std::vector<StepProfile> steps = session.profile();
  const auto step_of = [&](int index) {
    return std::ranges::find(steps, std::vector{index}, &StepProfile::operator_indices);
  };
  for (int reader = 1; reader < std::ssize(expected.backends); ++reader) {
    const std::string tensor = fmt::format(" tensor {} ", result_of(program.model(), reader - 1));
    const auto moves_it = [&](const StepProfile& step) {
      return step.kernel.find(tensor) != std::string::npos;
    };
    const auto crossing = std::ranges::find_if(steps, moves_it);
    EXPECT_EQ(std::ranges::count_if(steps, moves_it), 1) << tensor;
    if (crossing == steps.end() || step_of(reader) == steps.end()) {
      ADD_FAILURE() << "no step for operator " << reader << " or its input";
      continue;
    }
    EXPECT_EQ(crossing->transfer, expected.crossings) << crossing->kernel;
    EXPECT_TRUE(step_of(reader - 1) < crossing && crossing < step_of(reader)) << crossing->kernel;
    EXPECT_EQ(step_of(reader)->backend, expected.backends[reader]);
  }
  EXPECT_THAT(steps.back().kernel, HasSubstr("output 0"));
  return steps;
}

int64_t count(const std::vector<StepProfile>& steps, Transfer transfer) {
  return std::ranges::count(steps, transfer, &StepProfile::transfer);
}

const Options kMockFirst{.backends = {"mock", "cpu"}};

class Fallback : public ::testing::Test {
 protected:
  void SetUp() override {
    if (cpu_tier() == "none") GTEST_SKIP() << "this processor has no CPU tier";
  }
};

TEST_F(Fallback, 1ImportsIntoTheCpu) {
  const Program program =
      program_with(two_binaries(BinaryOp::add, BinaryOp::sub, kImages), {{}}, kMockFirst);
  const auto steps = check(program, {kA, kB, kC}, {{"mock", "cpu"}, Transfer::import, kR});
  EXPECT_EQ(count(steps, Transfer::copy), 0);
  EXPECT_EQ(count(steps, Transfer::import), 5);
}

TEST_F(Fallback, 2CopiesFromABackendThatNeedsPadding) {
  const Model model = maximum_of_sum();
  check(program_with(model, {{.needs_padding = true}}, kMockFirst), {kA, kB},
        {{"mock", "cpu"}, Transfer::copy, {6, 12}});
  check(program_with(model, {{}}, kMockFirst), {kA, kB},
        {{"mock", "cpu"}, Transfer::import, {6, 12}});
}

TEST_F(Fallback, 3ImportsFromTheCpu) {
  const Program program =
      program_with(two_binaries(BinaryOp::sub, BinaryOp::add, kImages), {{}}, kMockFirst);
  const auto steps = check(program, {kOtherA, kB, kC}, {{"cpu", "mock"}, Transfer::import, kS});
  EXPECT_EQ(count(steps, Transfer::copy), 0);
}

TEST_F(Fallback, 4CopiesToABackendThatNeedsPadding) {
  const Model model = sum_with_maximum();
  const auto steps = check(program_with(model, {{.needs_padding = true}}, kMockFirst),
                           {kD, {-1, 3}}, {{"cpu", "mock"}, Transfer::copy, {5, 15}});
  EXPECT_EQ(steps.back().kernel, "copy output 0: its backend needs padding");
  check(program_with(model, {{}}, kMockFirst), {kD, {-1, 3}},
        {{"cpu", "mock"}, Transfer::import, {5, 15}});
}

TEST_F(Fallback, 5CopiesWhenImportIsOff) {
  const Program program = program_with(two_binaries(BinaryOp::sub, BinaryOp::add, kImages), {{}},
                                       {.backends = {"mock", "cpu"}, .allow_import = false});
  const auto steps = check(program, {kOtherA, kB, kC}, {{"cpu", "mock"}, Transfer::copy, kS});
  EXPECT_EQ(count(steps, Transfer::import), 0);
  EXPECT_EQ(count(steps, Transfer::copy), 5);
}

// The second operator is hinted to a backend with its own memory.
class DeviceFallback : public Fallback, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Fallback::SetUp();
    for (const BackendStatus& status : list_backends()) {
      if (status.name == GetParam() && status.absence) GTEST_SKIP() << *status.absence;
    }
  }

  static Program program(const Model& model, bool allow_import) {
    return program_with(model, {{.name = "device", .takes_sub = true, .has_own_memory = true}},
                        {.backends = {"cpu", GetParam()},
                         .hints = {{0, 1, GetParam()}},
                         .allow_import = allow_import});
  }
};

TEST_P(DeviceFallback, 6CopiesThoughImportIsOn) {
  const auto steps = check(program(two_binaries(BinaryOp::add, BinaryOp::sub, kTallImages), true),
                           {taller(kA), taller(kB), taller(kC)},
                           {{"cpu", GetParam()}, Transfer::copy, taller(kR)});
  EXPECT_EQ(count(steps, Transfer::import), 4);  // The caller's buffers.
}

TEST_P(DeviceFallback, 7CopiesWhenImportIsOff) {
  const auto steps = check(program(two_binaries(BinaryOp::add, BinaryOp::sub, kImages), false),
                           {kA, kB, kC}, {{"cpu", GetParam()}, Transfer::copy, kR});
  EXPECT_EQ(count(steps, Transfer::import), 0);
}

TEST_P(DeviceFallback, 8CopiesThereAndBack) {
  const auto steps =
      check(program(two_binaries(BinaryOp::add, BinaryOp::sub, kTallImages, {{2, 2}}), true),
            {taller(kA), taller(kB), taller(kC)},
            {{"cpu", GetParam(), "cpu"}, Transfer::copy, {11, 3, -5, 11}});
  EXPECT_EQ(steps.back().transfer, Transfer::import);
}

TEST_P(DeviceFallback, 9CopiesThereAndBackWhenImportIsOff) {
  const auto steps =
      check(program(two_binaries(BinaryOp::add, BinaryOp::sub, kImages, {{3, 2}}), false),
            {kA, kB, kC}, {{"cpu", GetParam(), "cpu"}, Transfer::copy, {11, -1}});
  EXPECT_EQ(count(steps, Transfer::import), 0);
}

INSTANTIATE_TEST_SUITE_P(On, DeviceFallback, ::testing::Values("device", "opencl"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace veery::testing
