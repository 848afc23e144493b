// Prints one core's peak multiply-adds a second and its memory bandwidth, as JSON.
#include <fmt/core.h>

#include "backends/cpu/peak.h"
#include "backends/cpu/tiers.h"
#include "graph/buffer.h"

int main() {
  const veery::cpu::Tier* tier = veery::cpu::chosen_tier();
  if (tier == nullptr) {
    fmt::print(stderr, "this processor has no CPU tier\n");
    return 1;
  }
  const veery::cpu::KernelTable& kernels = tier->kernels;
  const auto memory = veery::Buffer::zeroed(size_t{256} << 20);  // Larger than any cache.
  const auto read_all = [&] {
    float highest = 0;
    kernels.reduce[veery::cpu::kFloat].fold_rows[veery::cpu::kMax](
        {{memory.data(), 0},
         1,
         static_cast<int64_t>(memory.size() / sizeof(float)),
         {reinterpret_cast<std::byte*>(&highest), 0}},
        {});
    return memory.size();
  };
  fmt::print("{{\"float32\": {:.4g}, \"int8\": {:.4g}, \"bandwidth\": {:.4g}}}\n",
             veery::cpu::peak(kernels, false), veery::cpu::peak(kernels, true),
             veery::cpu::best_rate(read_all, 0.2));
}
