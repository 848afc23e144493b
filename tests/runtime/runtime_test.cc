#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <random>
#include <thread>

#include "runtime/arena.h"
#include "runtime/thread_pool.h"

namespace veery {
namespace {

TEST(Arena, LiveBuffersNeverOverlap) {
  std::mt19937 random(1);
  std::vector<Lifetime> buffers;
  for (int i = 0; i < 400; ++i) {
    const int first = static_cast<int>(random() % 200);
    buffers.push_back({1 + random() % 5000, first, first + static_cast<int>(random() % 12)});
  }
  const ArenaLayout layout = lay_out_arena(buffers);
  for (size_t a = 0; a < buffers.size(); ++a) {
    ASSERT_EQ(layout.offsets[a] % 64, 0U);
    ASSERT_LE(layout.offsets[a] + buffers[a].bytes, layout.bytes);
    for (size_t b = 0; b < a; ++b) {
      const bool coexist = buffers[a].first_step <= buffers[b].last_step &&
                           buffers[b].first_step <= buffers[a].last_step;
      const bool overlap = layout.offsets[a] < layout.offsets[b] + buffers[b].bytes &&
                           layout.offsets[b] < layout.offsets[a] + buffers[a].bytes;
      ASSERT_FALSE(coexist && overlap) << a << " and " << b;
    }
  }
}

TEST(Arena, AChainNeedsTwoBuffers) {
  std::vector<Lifetime> buffers(50);
  for (int i = 0; i < 50; ++i) buffers[i] = {640, i, i + 1};
  EXPECT_EQ(lay_out_arena(buffers).bytes, 1280U);
}

bool runs_each_task_once(ThreadPool& pool, int threads, int tasks) {
  std::vector<int> calls(tasks);
  std::vector<std::atomic<int>> busy(threads);
  std::atomic<bool> shared_a_thread = false;
  pool.run(tasks, [&](int task, int thread) {
    if (++busy.at(thread) > 1) shared_a_thread = true;
    ++calls[task];
    --busy[thread];
  });
  return !shared_a_thread && std::ranges::count(calls, 1) == tasks;
}

TEST(ThreadPool, RunsEachTaskOnceWhetherWorkersAreAwakeOrAsleep) {
  ThreadPool pool(4);
  for (int round = 0; round < 3000; ++round) {
    ASSERT_TRUE(runs_each_task_once(pool, 4, 1 + round % 11));
    if (round % 500 == 0) usleep(3000);
  }
}

TEST(ThreadPool, UsesItsWorkers) {
  ThreadPool pool(2);
  std::atomic<int> arrived = 0;
  // Neither task can end until both have started.
  pool.run(2, [&](int /*task*/, int /*thread*/) {
    for (++arrived; arrived < 2;) std::this_thread::yield();
  });
  EXPECT_EQ(arrived, 2);
}

}  // namespace
}  // namespace veery
