// Runs graphs on the Hexagon backend, against the reference.
#pragma once

#include <gtest/gtest.h>

#include "backends/hexagon/emulator.h"
#include "support/comparison.h"

namespace veery::testing {

// Where the backend is absent its tests are skipped, with the reason, or fail if
// VEERY_REQUIRE_HEXAGON is set.
class HexagonTest : public ::testing::Test {
 protected:
  void SetUp() override;
};

hexagon::Target real_dsp();

// With the reference behind it.
std::shared_ptr<Executable> compile_for_dsp(const RandomGraph& graph,
                                            const hexagon::Target& target = real_dsp(),
                                            const Options& options = {});

// Floats must be equal.
void expect_within(int steps, const RandomGraph& graph, const std::vector<Tensor>& outputs);

// Every node must run on the DSP.
void expect_dsp_within(int steps, const RandomGraph& graph);

}  // namespace veery::testing
