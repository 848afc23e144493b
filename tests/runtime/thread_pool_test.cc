// What cores of different speeds and a weak memory order ask of the pool.
#include "runtime/thread_pool.h"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cfenv>
#include <cfloat>
#include <thread>

#include "runtime/flush_denormals.h"

namespace veery {
namespace {

// The first task to start outlasts all the others, among them the rest of its thread's share.
TEST(ThreadPool, OthersTakeOverFromASlowThread) {
  constexpr int kTasks = 12;
  ThreadPool pool(3);
  std::atomic<int> slow_thread = -1;
  std::atomic<int> finished = 0;
  std::array<int, 3> tasks_of{};
  pool.run(kTasks, [&](int /*task*/, int thread) {
    if (int none = -1; slow_thread.compare_exchange_strong(none, thread)) {
      while (finished < kTasks - 1) std::this_thread::yield();
    }
    ++tasks_of[thread];
    ++finished;
  });
  EXPECT_EQ(tasks_of[slow_thread], 1);
}

// The data is not atomic, so a missing barrier shows on Arm hardware and under ThreadSanitizer.
TEST(ThreadPool, EachStepSeesAllOfTheLast) {
  constexpr int kTasks = 8;
  ThreadPool pool(4);
  std::array<std::array<int, kTasks>, 2> values{};
  for (int step = 0; step < 5000; ++step) {
    pool.run(kTasks, [&](int task, int /*thread*/) {
      if (step % 64 == 0) std::this_thread::yield();
      values[(step + 1) % 2][task] = values[step % 2][(task + step) % kTasks] + 1;
    });
    for (const int value : values[(step + 1) % 2]) ASSERT_EQ(value, step + 1);
  }
}

TEST(FlushDenormals, HoldsOnlyWhileItLives) {
  const volatile float smallest = FLT_MIN;
  volatile float half = 1;
  std::fesetround(FE_UPWARD);
  {
    const FlushDenormals flush;
    half = smallest / 2;
  }
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(half == 0);
  EXPECT_GT(smallest / 2, 0);
}

}  // namespace
}  // namespace veery
