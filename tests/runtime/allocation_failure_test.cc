// Makes each allocation of a call fail in turn. The linker sends the allocations here (--wrap).
#include <gtest/gtest.h>

#include <cerrno>

#include "support/busy_model.h"

namespace {

thread_local int64_t allocations = 0;
thread_local int64_t failing = -1;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" {
void* __real__Znwm(size_t size);
void* __wrap__Znwm(size_t size) {
  if (allocations++ == failing) throw std::bad_alloc();
  return __real__Znwm(size);
}

int __real_posix_memalign(void** memory, size_t alignment, size_t size);
int __wrap_posix_memalign(void** memory, size_t alignment, size_t size) {
  return allocations++ == failing ? ENOMEM : __real_posix_memalign(memory, alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace veery::testing {
namespace {

using Action = std::function<void()>;

// Whether the action got as far as that allocation.
bool fail_allocation(int64_t number, const Action& action) {
  failing = allocations + number;
  try {
    action();
  } catch (const std::exception&) {
    EXPECT_GT(allocations, std::exchange(failing, -1)) << "it failed for another reason";
    return true;
  }
  return allocations > std::exchange(failing, -1);
}

// Smaller than BusyModel's own, as this runs thousands of times.
Tensor image(int64_t batch) {
  Tensor tensor(kReal, {batch, 4, 4, 8});
  assign_real_values(tensor.view(), waves(tensor.view().element_count(), 0));
  return tensor;
}

Floats result(Session& session, const Tensor& input) {
  session.set_input(0, input.view());
  session.run();
  return real_values(session.output(0));
}

class FailedAllocation : public ::testing::Test {
 protected:
  // Returns how many allocations the action has.
  int64_t sweep(const std::function<void(Session&)>& action) const {
    Session intact{Program(model_)};
    const std::array expected{result(intact, small_), result(intact, large_)};
    const Floats dead = real_values(intact.tensor(result_of(model_, BusyModel::kDead)));
    for (int64_t number = 0;; ++number) {
      Session session{Program(model_)};
      result(session, small_);
      if (!fail_allocation(number, [&] { action(session); })) return number;
      EXPECT_EQ(result(session, small_), expected[0]) << number;
      EXPECT_EQ(result(session, large_), expected[1]) << number;
      EXPECT_EQ(real_values(session.tensor(result_of(model_, BusyModel::kDead))), dead) << number;
    }
  }

  Model model_ = BusyModel::build();
  Tensor small_ = image(1);
  Tensor large_ = image(20);
};

TEST_F(FailedAllocation, InAResizeAndRunLeavesTheSessionUsable) {
  EXPECT_GT(sweep([&](Session& session) { result(session, large_); }), 100);
}

TEST_F(FailedAllocation, InAReadOrTheRunAfterItLeavesTheSessionUsable) {
  const int dead = result_of(model_, BusyModel::kDead);
  EXPECT_GT(sweep([&](Session& session) {
              session.tensor(dead);
              session.run();
            }),
            100);
}

TEST_F(FailedAllocation, WithBoundMemoryLeavesNoLoanBehind) {
  const auto run_bound = [&](Session& session) {
    const Tensor input(large_.view());
    const Tensor output(kReal, {1000});
    // As a destructor would, so unbind() must not throw.
    const std::unique_ptr<Session, void (*)(Session*)> unbinding(&session,
                                                                 [](Session* s) { s->unbind(); });
    session.bind_input(0, input.view(), input.view().byte_size() + 64);
    session.bind_output(0, {output.view().bytes(), output.view().byte_size()});
    session.run();
  };
  EXPECT_GT(sweep(run_bound), 100);
}

TEST_F(FailedAllocation, InCompilingLeavesTheModelUsable) {
  Session intact{Program(model_)};
  const Floats expected = result(intact, small_);
  int64_t number = 0;
  for (; fail_allocation(number, [&] { Session(Program(model_)).input(0); }); ++number) {
  }
  EXPECT_GT(number, 100);
  Session session{Program(model_)};
  EXPECT_EQ(result(session, small_), expected);
}

}  // namespace
}  // namespace veery::testing
