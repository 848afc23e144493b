// 8-bit convolution with one input channel per output channel.
#pragma once

#include "backends/cpu/routines/arithmetic.h"
#include "backends/cpu/routines/image_window.h"

namespace veery::cpu {

// Weights of [channels, height, width, 1], laid out as ByteDepthwiseArgs says.
class ByteDepthwiseWeights {
 public:
  ByteDepthwiseWeights(const KernelTable& kernels, const Shape& shape, const ProductTypes& types,
                       const ops::Window& window);

  size_t bytes() const { return divide_up(shape_[0], vector_bytes_) * chunk_bytes(); }
  void pack(const Constant& weights, const Value* bias, std::byte* memory);
  std::unique_ptr<Routine> routine(const ImageWindow& window, ops::Clamp clamp) const;

 private:
  friend class ByteDepthwise;

  int64_t chunk_bytes() const {
    return (8 + groups_ * shape_[2] * output_rows_ * word_bytes()) * vector_bytes_;
  }
  int64_t weight_size() const { return dot_ == kByteDot ? 1 : 2; }
  int64_t word_bytes() const { return group_rows_ * weight_size(); }
  int64_t tail_width() const;

  const KernelTable& kernels_;
  Shape shape_;
  ProductTypes types_;
  int64_t vector_bytes_;
  Dot dot_;
  int64_t group_rows_;
  int64_t groups_;
  int64_t stride_;  // Between rows.
  // Two where the spare rows of the last group are enough for the next output row's window.
  int64_t output_rows_;
  const std::byte* memory_ = nullptr;
};

}  // namespace veery::cpu
