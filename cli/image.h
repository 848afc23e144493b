// Turns a picture into the tensor that a model's input wants: its size, channels, layout and range.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "veery/tensor.h"

namespace veery::cli {

using PixelRange = std::pair<float, float>;  // The real values of black and white.

struct FittedImage {
  Tensor tensor;
  std::string account;  // What was done to it, and what was assumed.
};

FittedImage fit_image(std::string_view encoded, const TensorInfo& input,
                      std::optional<PixelRange> range);

}  // namespace veery::cli
