// One program in many threads. The `threads` preset runs these under ThreadSanitizer.
#include <gtest/gtest.h>

#include <future>
#include <latch>

#include "support/busy_model.h"

namespace veery::testing {
namespace {

constexpr int kThreads = 4;

void in_threads(const std::function<void(int)>& action) {
  std::latch start(kThreads);
  std::vector<std::future<void>> threads(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::async(std::launch::async, [&, thread] {
      start.arrive_and_wait();
      action(thread);
    });
  }
  for (auto& thread : threads) thread.get();
}

TEST(ManyThreads, ShareAProgramAndItsPlans) {
  const Model model = BusyModel::build();
  for (const char* backend : {"cpu", "reference"}) {
    const Options options{.backends = {backend}, .threads = 2};
    std::vector<Floats> expected;
    Session alone{Program(model, options)};
    for (const int batch : {1, 2, 3}) expected.push_back(BusyModel::result(alone, batch));

    const Program program(model, options);
    in_threads([&](int thread) {
      Session session(program);
      for (int round = thread; round < thread + 3; ++round) {
        EXPECT_EQ(BusyModel::result(session, 1 + round % 3), expected[round % 3]);
      }
    });
  }
}

TEST(ManyThreads, ReadIntermediatesOfOneProgram) {
  const Model model = BusyModel::build();
  const Program program(model, {.threads = 2});
  const auto read = [&] {
    Session session(program);
    std::vector<Floats> tensors;
    for (const int op : {BusyModel::kConv, BusyModel::kDead, 0}) {
      BusyModel::result(session, 1);
      tensors.push_back(real_values(session.tensor(result_of(model, op))));
    }
    return tensors;
  };
  std::array<std::vector<Floats>, kThreads> results;
  in_threads([&](int thread) { results[thread] = read(); });
  EXPECT_THAT(results, ::testing::Each(read()));
}

TEST(ManyThreads, CompileOneModel) {
  const Model model = BusyModel::build();
  std::array<Floats, kThreads> results;
  in_threads([&](int thread) {
    Session session{Program(model, {.threads = 2})};
    results[thread] = BusyModel::result(session, 1);
  });
  EXPECT_THAT(results, ::testing::Each(results[0]));
}

TEST(ManyThreads, TakeTurnsWithOneSession) {
  Session session{Program(BusyModel::build(), {.threads = 2})};
  const Floats expected = BusyModel::result(session, 2);
  std::mutex turn;
  in_threads([&](int /*thread*/) {
    const std::lock_guard lock(turn);
    EXPECT_EQ(BusyModel::result(session, 2), expected);
  });
}

}  // namespace
}  // namespace veery::testing
