#include "backends/cpu/routines/image_window.h"

#include <algorithm>

#include "graph/levers.h"

namespace veery::cpu {

bool ImageWindow::reaches_outside() const {
  const auto outside = [](const ops::Sweep& sweep) {
    return !sweep.inside(sweep.position(0, 0)) ||
           !sweep.inside(sweep.position(sweep.output - 1, sweep.taps - 1));
  };
  return outside(y) || outside(x);
}

Range ImageWindow::reads(Range band) const {
  if (input_pixels() == 0) return {};
  // Even a band that sees only padding names a row, so that the result never moves back.
  const auto row_under = [&](int64_t pixel, int64_t tap) {
    const int64_t row = pixel / x.output;
    return row_start(row / y.output,
                     std::clamp<int64_t>(y.position(row % y.output, tap), 0, y.input - 1));
  };
  return {row_under(band.begin, 0), row_under(band.end - 1, y.taps - 1) + x.input};
}

WindowedInput window_over(Lowering& lowering, ValueId input, const ops::Window& window,
                          std::array<int64_t, 2> taps, bool (*accepts_fill)(float)) {
  const Shape shape = lowering.shape(input);
  WindowedInput result{
      {shape[0], shape[3], window[0].sweep(shape[1], taps[0]), window[1].sweep(shape[2], taps[1])},
      input,
      std::nullopt};
  const auto known = lowering.padded_images.find(input);
  if (known == lowering.padded_images.end() || !is_on(Lever::padding)) return result;
  const PaddedImage& padded = known->second;
  if (!accepts_fill(padded.fill) || result.window.reaches_outside()) return result;
  const Shape image = lowering.shape(padded.image);
  result.window.y.input = image[1];
  result.window.x.input = image[2];
  result.window.y.before += padded.before[0];
  result.window.x.before += padded.before[1];
  result.image = padded.image;
  result.fill = padded.fill;
  lowering.credit({&padded.node, 1});
  return result;
}

}  // namespace veery::cpu
