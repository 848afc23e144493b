// Runs one small layer once, for scripts/arm_pipelines.py to trace, and prints its number of
// outputs.
//
//   veery_one_call TIER TYPE                a product of 24 rows by 16 columns, 256 deep
//   veery_one_call TIER TYPE TAPS STRIDE    a depthwise convolution to 2 rows of 28 by 48 channels
#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "layer.h"

int main(int argc, char** argv) {
  using namespace veery;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto tier = std::ranges::find(cpu::tiers(), argc > 1 ? argv[1] : "", &cpu::Tier::name);
  if ((words.size() != 2 && words.size() != 4) || tier == cpu::tiers().end() || !tier->available) {
    fmt::print(stderr, "usage: veery_one_call TIER float32|float16|int8 [TAPS STRIDE]\n");
    return 2;
  }
  bench::Layer layer{"", {1, 1, 24, 256}, {16, 1, 1, 256}};
  if (words.size() == 4) {
    const int64_t taps = std::stoi(words[2]);
    const int stride = std::stoi(words[3]);
    layer = {"",
             {1, taps + stride, int64_t{28} * stride, 48},
             {48, taps, taps, 1},
             stride,
             ops::Padding::given};
  }
  const auto numerics = words[1] == "int8" ? testing::Numerics::int8 : testing::Numerics::float32;
  const Precision precision = words[1] == "float16" ? Precision::float16 : Precision::exact;
  fmt::print("{}\n", bench::run_once(layer, numerics, *tier, precision).outputs);
}
