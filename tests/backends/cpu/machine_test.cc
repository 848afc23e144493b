// Planning for cores of different speeds.
#include "backends/cpu/machine.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <fstream>

#include "backends/cpu/compare.h"
#include "graph/fail.h"
#include "ops/product.h"

namespace veery::testing {
namespace {

class CpuMachine : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void add_core(int number, int capacity, const char* cache, const char* sharers) const {
    const std::filesystem::path core = folder_ / fmt::format("cpu{}", number);
    std::filesystem::create_directories(core / "cache/index2");
    std::ofstream(core / "cpu_capacity") << capacity << '\n';
    std::ofstream(core / "cache/index2/level") << "2\n";
    std::ofstream(core / "cache/index2/size") << cache << '\n';
    std::ofstream(core / "cache/index2/shared_cpu_map") << sharers << '\n';
  }

  cpu::Machine describe(const std::vector<int>& cores, int64_t cache_bytes = 0) const {
    return cpu::describe_machine(folder_, cores, cache_bytes);
  }

  std::filesystem::path folder_ = fmt::format("{}veery_cores_{}", ::testing::TempDir(), getpid());
};

TEST_F(CpuMachine, IsReadFromTheCoresInUse) {
  add_core(0, 400, "128K", "01");
  add_core(4, 1024, "2048K", "00000000,000000f0");
  add_core(5, 1024, "2048K", "00000000,000000f0");
  EXPECT_DOUBLE_EQ(describe({0, 4, 5}).slowest_core, 2.56);
  EXPECT_EQ(describe({0, 4, 5}).cache_bytes, 512 << 10);
  EXPECT_EQ(describe({4, 5}).slowest_core, 1);
  EXPECT_EQ(describe({4, 5}, 1 << 20).cache_bytes, 1 << 20);
}

TEST_F(CpuMachine, IsEvenWhereNothingIsKnown) {
  for (const cpu::Machine& machine : {describe({0, 1}), describe({})}) {
    EXPECT_EQ(machine.slowest_core, 1);
    EXPECT_EQ(machine.cache_bytes, 256 << 10);
  }
}

TEST_F(CpuMachine, UnevenCoresGetSmallerTasksAndTheSameResult) {
  if (cpu::chosen_tier() == nullptr) GTEST_SKIP() << "this processor has no CPU tier";
  RandomGraph g(0, Numerics::float32);
  g.add(ops::MatMul{.transpose_b = true}, g.with_weights(g.input({1, 192, 2000}), {4, 2000}, 0));
  static std::atomic<int> calls;
  cpu::Tier tier = *cpu::chosen_tier();
  tier.kernels.gemm[cpu::kFloatDot].multiply = [](const cpu::GemmArgs& args) {
    ++calls;
    cpu::chosen_tier()->kernels.gemm[cpu::kFloatDot].multiply(args);
  };
  const auto run = [&](double slowest_core) {
    tier.kernels.machine.slowest_core = slowest_core;
    calls = 0;
    return real_values(run_on_cpu(g, tier, {.threads = 4}).outputs[0].view());
  };
  const std::vector<float> even = run(1);
  EXPECT_EQ(calls, 4);
  EXPECT_EQ(run(3), even);
  EXPECT_GE(calls, 8);
}

}  // namespace
}  // namespace veery::testing
