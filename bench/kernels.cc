// Single layers on every tier that this processor has, each as a share of that tier's peak.
#include <benchmark/benchmark.h>

#include "backends/cpu/peak.h"
#include "graph/fail.h"
#include "layer.h"

namespace veery::bench {
namespace {

using testing::Numerics;

void measure(benchmark::State& state, const cpu::Tier& tier, const Layer& layer,
             Numerics numerics) {
  const auto [executor, outputs] = run_once(layer, numerics, tier);
  for ([[maybe_unused]] auto round : state) executor->run(0, nullptr);

  const auto multiply_adds = static_cast<double>(outputs * layer.weights.product(1, 4));
  const auto rate = [](double amount) {
    return benchmark::Counter(amount, benchmark::Counter::kIsIterationInvariantRate);
  };
  state.counters["multiply_adds"] = rate(multiply_adds);
  state.counters["percent_of_peak"] =
      rate(100 * multiply_adds / peak(tier.kernels, numerics != Numerics::float32));
}

void register_all() {
  static const std::vector<Layer> layers{
      {"product_1024", {1, 1, 1024, 1024}, {1024, 1, 1, 1024}},
      {"product_128x384x1536", {1, 1, 128, 384}, {1536, 1, 1, 384}},
      {"pointwise_24_to_144", {1, 28, 28, 24}, {144, 1, 1, 24}},
      {"pointwise_16_to_96", {1, 28, 28, 16}, {96, 1, 1, 16}},
      {"pointwise_32_to_16", {1, 56, 56, 32}, {16, 1, 1, 32}},
      {"conv3x3_128", {1, 28, 28, 128}, {128, 3, 3, 128}},
      {"conv3x3_first", {1, 224, 224, 3}, {32, 3, 3, 3}, 2},
      {"depthwise3x3", {1, 28, 28, 96}, {96, 3, 3, 1}},
      {"depthwise3x3_stride2", {1, 28, 28, 192}, {192, 3, 3, 1}, 2},
      {"depthwise5x5", {1, 14, 14, 480}, {480, 5, 5, 1}},
  };
  for (const cpu::Tier& tier : cpu::tiers()) {
    if (!tier.available) continue;
    for (const Numerics numerics : {Numerics::float32, Numerics::int8}) {
      for (const Layer& layer : layers) {
        const std::string name = fmt::format(
            "{}/{}/{}", tier.name, numerics == Numerics::int8 ? "int8" : "float32", layer.name);
        benchmark::RegisterBenchmark(name.c_str(), measure, std::cref(tier), layer, numerics)
            ->Unit(benchmark::kMicrosecond);
      }
    }
  }
}

}  // namespace
}  // namespace veery::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  veery::bench::register_all();
  benchmark::RunSpecifiedBenchmarks();
}
