#include "ops/window.h"

#include "graph/fail.h"

namespace veery::ops {

void WindowAxis::check() const {
  require(stride > 0, "stride {} is not positive", stride);
  require(dilation > 0, "dilation {} is not positive", dilation);
  require(before >= 0 && after >= 0, "padding ({}, {}) is negative", before, after);
}

Sweep WindowAxis::sweep(int64_t input, int64_t taps) const {
  require(taps > 0, "the window is empty");
  Sweep sweep{.input = input, .taps = taps, .stride = stride, .dilation = dilation};
  if (padding == Padding::same) {
    sweep.output = (input + stride - 1) / stride;
    sweep.before = std::max<int64_t>((sweep.output - 1) * stride + sweep.extent() - input, 0) / 2;
  } else {
    sweep.output = (input + before + after - sweep.extent() + stride) / stride;
    sweep.before = before;
    require(sweep.output >= 0, "a window of {} does not fit an input of {}", sweep.extent(), input);
  }
  return sweep;
}

}  // namespace veery::ops
