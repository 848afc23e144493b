// The outer loops that kernels share.
#pragma once

#include "backends/hexagon/dsp/kernels.h"

namespace veery::hexagon::dsp {

// Goes through the windows in the output's order.
class WindowCursor {
 public:
  WindowCursor(const Windows& windows, const uint8_t* input)
      : windows_(windows), image_(input), corner_(input) {}

  int32_t column() const { return column_; }
  const uint8_t* corner() const { return corner_; }
  void advance() {
    corner_ += windows_.column_stride;
    if (++column_ < windows_.columns) [[likely]]
      return;
    column_ = 0;
    if (++row_ == windows_.rows) {
      row_ = 0;
      image_ += windows_.image_stride;
    }
    corner_ = image_ + row_ * windows_.row_stride;
  }

 private:
  const Windows& windows_;
  const uint8_t* image_;
  const uint8_t* corner_;
  int32_t row_ = 0;
  int32_t column_ = 0;
};

// Calls visit(innermost loop, input, second, output) for each round of the outer loops.
template <class Visit>
void for_each_line(Span<Loop> loops, const uint8_t* input, const uint8_t* second, uint8_t* output,
                   const Visit& visit) {
  const Loop& loop = *loops.first;
  if (loops.count == 1) return visit(loop, input, second, output);
  for (int32_t i = 0; i < loop.count; ++i) {
    for_each_line({loops.first + 1, loops.count - 1}, input + i * loop.input_stride,
                  second + i * loop.second_stride, output + i * loop.output_stride, visit);
  }
}

}  // namespace veery::hexagon::dsp
