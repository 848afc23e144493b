#include "backends/cpu/compare.h"

#include <gtest/gtest.h>

#include <cstring>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "graph/fail.h"

namespace veery::testing {
namespace {

std::unique_ptr<Executor> executor_for(const RandomGraph& graph, const cpu::Tier* tier,
                                       const Options& options) {
  std::vector<std::unique_ptr<const Backend>> backends;
  if (tier != nullptr)
    backends.push_back(make_cpu_backend(tier, options.threads, options.precision));
  backends.push_back(make_reference_backend());
  return std::make_unique<Executor>(
      std::make_shared<Executable>(graph.module(), std::move(backends), options));
}

}  // namespace

CpuResult run_on_cpu(const RandomGraph& graph, const cpu::Tier& tier, const Options& options) {
  const std::unique_ptr<Executor> executor = executor_for(graph, &tier, options);
  // A step that reads what no earlier one wrote must not find plausible values there.
  executor->entry(0).prepare();
  if (executor->arena().size() > 0)
    std::memset(executor->arena().data(), 0xff, executor->arena().size());
  Profiler profiler;
  std::vector<Tensor> outputs = graph.run(*executor, &profiler);
  return {std::move(outputs), profiler.result()};
}

void expect_cpu_matches_reference(const RandomGraph& graph, Tolerance tolerance) {
  // Keeping all tensors also turns off the passes that change what is computed.
  const std::vector<Tensor> expected =
      graph.run(*executor_for(graph, nullptr, {.keep_all_tensors = true}));
  for (cpu::Tier tier : cpu::tiers()) {
    for (const int threads : {1, 3}) {
      if (!tier.available) continue;
      if (threads > 1) tier.kernels.machine = {.cache_bytes = 48 << 10, .hand_out_cycles = 0};
      const CpuResult result = run_on_cpu(graph, tier, {.threads = threads});
      std::string kernels;
      for (const StepProfile& step : result.steps) {
        EXPECT_EQ(step.backend, "cpu") << step.kernel;
        kernels += "[" + step.kernel + "] ";
      }
      SCOPED_TRACE(fmt::format("{} on {} threads: {}", tier.name, threads, kernels));
      for (size_t i = 0; i < expected.size(); ++i)
        expect_close(result.outputs[i].view(), expected[i].view(), tolerance);
      if (::testing::Test::HasFailure()) return;
    }
  }
}

void for_random_graphs(std::initializer_list<Numerics> numerics, int rounds,
                       const std::function<void(RandomGraph&)>& build, Tolerance tolerance) {
  if (cpu::chosen_tier() == nullptr) GTEST_SKIP() << "this processor has no CPU tier";
  for_each_draw(numerics, rounds, build,
                [&](const RandomGraph& graph) { expect_cpu_matches_reference(graph, tolerance); });
}

}  // namespace veery::testing
