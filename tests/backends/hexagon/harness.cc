#include "backends/hexagon/harness.h"

#include "backends/hexagon/hexagon_backend.h"
#include "backends/reference/reference_backend.h"

namespace veery::testing {

void HexagonTest::SetUp() {
  try {
    hexagon::find_emulator();
  } catch (const Error& error) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    ASSERT_EQ(std::getenv("VEERY_REQUIRE_HEXAGON"), nullptr) << error.what();
    GTEST_SKIP() << error.what();
  }
}

hexagon::Target real_dsp() { return hexagon::emulated_by(hexagon::find_emulator()); }

std::shared_ptr<Executable> compile_for_dsp(const RandomGraph& graph, const hexagon::Target& target,
                                            const Options& options) {
  Backends backends;
  backends.push_back(make_hexagon_backend(target));
  backends.push_back(make_reference_backend());
  return std::make_shared<Executable>(graph.module(), std::move(backends), options);
}

void expect_within(int steps, const RandomGraph& graph, const std::vector<Tensor>& outputs) {
  Backends only;
  only.push_back(make_reference_backend());
  Executor reference(std::make_shared<Executable>(graph.module(), std::move(only), Options{}));
  const std::vector<Tensor> expected = graph.run(reference);
  ASSERT_EQ(outputs.size(), expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    expect_close(outputs[i].view(), expected[i].view(), {.relative = 0, .steps = steps});
  }
}

void expect_dsp_within(int steps, const RandomGraph& graph) {
  Executor executor(compile_for_dsp(graph, real_dsp(), {.backends = {"hexagon"}, .strict = true}));
  expect_within(steps, graph, graph.run(executor));
}

}  // namespace veery::testing
