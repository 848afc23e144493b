#include "backends/cpu/compare.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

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

void expect_close(const TensorView& actual, const TensorView& expected, Tolerance tolerance) {
  ASSERT_EQ(to_string(actual.shape), to_string(expected.shape));
  if (std::memcmp(actual.data, expected.data, expected.byte_size()) == 0) return;
  const std::vector<float> got = real_values(actual);
  const std::vector<float> wanted = real_values(expected);
  float largest = 0.5F;  // Sums that cancel keep the error of their terms.
  for (const float value : wanted)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  const float allowed = expected.dtype() == DType::float32
                            ? tolerance.relative * largest
                            : (static_cast<float>(tolerance.steps) + 0.5F) * expected.type->scale();
  double squared_error = 0;
  double squared_size = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (std::isfinite(wanted[i])) {
      squared_error += std::pow(got[i] - wanted[i], 2);
      squared_size += std::pow(wanted[i], 2);
    }
    if (got[i] == wanted[i] || std::abs(got[i] - wanted[i]) <= allowed ||
        (std::isnan(got[i]) && std::isnan(wanted[i])))
      continue;
    FAIL() << "element " << i << " of " << to_string(expected.shape) << " is " << got[i] << ", not "
           << wanted[i];
  }
  if (tolerance.relative_l2) {
    EXPECT_LE(std::sqrt(squared_error / squared_size), *tolerance.relative_l2);
  }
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

double relative_distance(std::span<const float> values, std::span<const float> exact) {
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    error += std::pow(values[i] - exact[i], 2);
    size += std::pow(exact[i], 2);
  }
  return std::sqrt(error / size);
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
  const char* factor = std::getenv("VEERY_TEST_ROUNDS");  // NOLINT(concurrency-mt-unsafe)
  if (factor != nullptr) rounds = std::max(8, static_cast<int>(rounds * std::stod(factor)));
  int valid = 0;
  for (const Numerics kind : numerics) {
    for (int seed = 0; seed < rounds && !::testing::Test::HasFailure(); ++seed) {
      SCOPED_TRACE(fmt::format("seed {}, numerics {}", seed, static_cast<int>(kind)));
      RandomGraph graph(seed * 8 + static_cast<int>(kind), kind);
      try {
        build(graph);
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), ErrorKind::invalid_model) << error.what();
        continue;
      }
      ++valid;
      expect_cpu_matches_reference(graph, tolerance);
    }
  }
  if (!::testing::Test::HasFailure()) {
    EXPECT_GT(2 * valid, rounds * std::ssize(numerics));
  }
}

}  // namespace veery::testing
