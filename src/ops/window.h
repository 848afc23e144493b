// How a sliding window covers an image, for convolutions and pools.
#pragma once

#include <array>
#include <cstdint>

#include "veery/tensor.h"

namespace veery::ops {

enum class Padding : uint8_t {
  given,  // `before` and `after`; both zero for TFLite's VALID.
  same,   // So that output = ceil(input / stride), with the odd element after.
};

// One axis of a window once the sizes are known. Tap t of output i reads position(i, t).
struct Sweep {
  int64_t input = 0;
  int64_t output = 0;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;

  int64_t position(int64_t index, int64_t tap) const {
    return index * stride + tap * dilation - before;
  }
  bool inside(int64_t position) const { return position >= 0 && position < input; }
  int64_t extent() const { return (taps - 1) * dilation + 1; }
};

struct WindowAxis {
  int stride = 1;
  int dilation = 1;
  Padding padding = Padding::given;
  int before = 0;
  int after = 0;

  void check() const;
  Sweep sweep(int64_t input, int64_t taps) const;
};

using Window = std::array<WindowAxis, 2>;  // Height, then width.

// Calls visit(pixel, image, y, x) for each pixel of an [N, H, W, C] shape that has elements.
template <class Visit>
void for_each_pixel(const Shape& shape, const Visit& visit) {
  if (shape.element_count() == 0) return;
  for (int64_t pixel = 0; pixel < shape.product(0, 3); ++pixel) {
    visit(pixel, pixel / shape.product(1, 3), pixel / shape[2] % shape[1], pixel % shape[2]);
  }
}

}  // namespace veery::ops
