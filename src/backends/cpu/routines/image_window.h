// A window sweeping over a batch of images, as convolutions and pools see it.
#pragma once

#include "backends/cpu/lowering.h"
#include "ops/window.h"

namespace veery::cpu {

struct ImageWindow {
  int64_t batch = 0;
  int64_t channels = 0;
  ops::Sweep y{};
  ops::Sweep x{};

  int64_t input_pixels() const { return y.input * x.input; }
  int64_t output_pixels() const { return y.output * x.output; }
  bool reaches_outside() const;
  // The first pixel of a row of the input.
  int64_t row_start(int64_t image, int64_t row) const { return (image * y.input + row) * x.input; }
  // The whole rows of the input that a band of output pixels reads.
  Range reads(Range band) const;
};

struct WindowedInput {
  ImageWindow window;
  ValueId image;
  // If set, `image` is a Pad's input, and the window reads this value outside it.
  std::optional<float> fill;
};

// Looks through a Pad if `accepts_fill` says so, and the window does not reach past that too.
WindowedInput window_over(Lowering& lowering, ValueId input, const ops::Window& window,
                          std::array<int64_t, 2> taps, bool (*accepts_fill)(float));

}  // namespace veery::cpu
