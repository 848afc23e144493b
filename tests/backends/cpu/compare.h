// Runs a graph on the CPU backend, on every tier that this processor has, against the reference.
#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "backends/cpu/tiers.h"
#include "support/comparison.h"

namespace veery::testing {

struct CpuResult {
  std::vector<Tensor> outputs;
  std::vector<StepProfile> steps;
};

CpuResult run_on_cpu(const RandomGraph& graph, const cpu::Tier& tier, const Options& options = {});

// Each tier runs as it would here, and on three threads with a cache so small and threads so cheap
// that even small graphs are chained, banded and split. Every node must be on the CPU backend.
void expect_cpu_matches_reference(const RandomGraph& graph, Tolerance tolerance = {});

// for_each_draw, with that check.
void for_random_graphs(std::initializer_list<Numerics> numerics, int rounds,
                       const std::function<void(RandomGraph&)>& build, Tolerance tolerance = {});

// For tests of which stages a graph becomes.
class CpuStages : public ::testing::Test {
 protected:
  void SetUp() override {
    if (cpu::chosen_tier() == nullptr) GTEST_SKIP() << "this processor has no CPU tier";
  }

  // The stages in running order, whether or not they are chained.
  static std::string stages(const RandomGraph& graph) {
    expect_cpu_matches_reference(graph);
    std::string text;
    for (const StepProfile& step : run_on_cpu(graph, *cpu::chosen_tier()).steps) {
      text += (text.empty() ? "" : " > ") + step.kernel;
    }
    return text;
  }

  RandomGraph floats_{1, Numerics::float32};
  RandomGraph bytes_{1, Numerics::uint8};
};

}  // namespace veery::testing
