// Float and 16x8 convolution with one input channel per output channel.
#pragma once

#include "backends/cpu/routines/arithmetic.h"
#include "backends/cpu/routines/image_window.h"

namespace veery::cpu {

// Weights of [channels, height, width, 1], laid out as DepthwiseArgs says.
class DepthwiseWeights {
 public:
  DepthwiseWeights(const KernelTable& kernels, const Shape& shape, const ProductTypes& types,
                   const ops::Window& window);

  size_t bytes() const { return header_bytes() + padded_channels_ * groups_ * shape_[2] * 4; }
  void pack(const Constant& weights, const Value* bias, std::byte* memory);
  std::unique_ptr<Routine> routine(ImageWindow window, ops::Clamp clamp) const;

 private:
  friend class Depthwise;

  // The initial sums; for int16 also the multipliers, and a bias of doubles.
  int64_t header_bytes() const { return padded_channels_ * (is_wide_ ? 16 : 4); }

  const KernelTable& kernels_;
  Shape shape_;
  ProductTypes types_;
  bool is_wide_;
  int64_t rows_per_group_;
  int64_t groups_;
  int64_t padded_channels_;
  const std::byte* memory_ = nullptr;
};

}  // namespace veery::cpu
