// A sliding window as a file's options give it.
#pragma once

#include "frontends/tflite/flat.h"
#include "ops/window.h"

namespace veery::tflite {

inline ops::Window window_of(schema::Padding padding, int stride_h, int stride_w,
                             int dilation_h = 1, int dilation_w = 1) {
  require(padding == schema::Padding::SAME || padding == schema::Padding::VALID,
          "padding {} does not exist", static_cast<int>(padding));
  const auto kind = padding == schema::Padding::SAME ? ops::Padding::same : ops::Padding::given;
  return {{{stride_h, dilation_h, kind}, {stride_w, dilation_w, kind}}};
}

}  // namespace veery::tflite
