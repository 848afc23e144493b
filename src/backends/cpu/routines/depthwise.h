// Convolution with one input channel per output channel.
#pragma once

#include "backends/cpu/routines/image_window.h"
#include "backends/cpu/routines/packed_matrix.h"

namespace veery::cpu {

// Weights of [channels, height, width, 1], laid out as DepthwiseArgs says.
class DepthwiseWeights {
 public:
  DepthwiseWeights(const KernelTable& kernels, const Shape& shape, const ProductTypes& types);

  size_t bytes() const { return padded_channels_ * (2 + groups_ * shape_[2]) * 4; }
  void pack(const Constant& weights, const Value* bias, std::byte* memory);
  PlaneId add_to(Lowering& lowering, PlaneId input, const ImageWindow& window,
                 ops::Clamp clamp) const;

 private:
  friend class Depthwise;

  const KernelTable& kernels_;
  Shape shape_;
  ProductTypes types_;
  Dot dot_;
  int64_t rows_per_group_;
  int64_t groups_;
  int64_t padded_channels_;
  const std::byte* memory_ = nullptr;  // Initial sums, multipliers, then the weights.
};

}  // namespace veery::cpu
