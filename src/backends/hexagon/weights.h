// Constants in the forms that the DSP's kernels read (dsp/partition.h).
#pragma once

#include "backends/hexagon/device.h"
#include "graph/graph.h"

namespace veery::hexagon {

struct Packing {
  enum class Form : uint8_t { plain, product, depthwise };
  Form form = Form::plain;
  int64_t channels = 0;  // Of the output.
  int64_t depth = 0;     // The weights of each.
  int64_t groups = 1;    // Of a product.
  int64_t pixels = 1;    // That a depthwise window computes.
  bool channels_last = false;

  // The output channel of each lane of the kernel's vectors of sums, or -1.
  std::vector<int32_t> lane_channels() const;
  int64_t vectors() const;
  int64_t bytes() const;

  bool operator==(const Packing&) const = default;
};

struct Weights {
  Block block;
  std::vector<int32_t> zero_points;  // By output channel, as the DSP holds the weights.
  std::vector<uint32_t> sums;        // Of a channel's weights, each less that zero point.
};

using WeightsPointer = std::shared_ptr<const Weights>;

Weights pack(const Value& constant, const Packing& packing);

}  // namespace veery::hexagon
