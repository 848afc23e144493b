// Turns a picture into the tensor that a model's input wants: its size, channels, layout and range.
#pragma once

#include "commands.h"
#include "picture.h"

namespace veery::cli {

// How a tensor holds a picture.
struct ImageLayout {
  Size size;
  int channels = 1;
  bool channels_first = false;

  int64_t position(int64_t pixel, int channel) const {
    return channels_first ? channel * size.area() + pixel : pixel * channels + channel;
  }
};

// Of a shape with three dimensions, or four and a batch of one.
std::optional<ImageLayout> layout_of(const Shape& shape, bool channels_first);
// The layout in which it has 1, 3 or 4 channels.
std::optional<ImageLayout> picture_layout_of(const Shape& shape);

struct FittedImage {
  Tensor tensor;
  Size original;
  ImageLayout layout;
  std::string account;  // What was done to it, and what was assumed.
};

// The input must have a picture's layout.
FittedImage fit_image(std::string_view encoded, const TensorInfo& input,
                      const TensorMetadata& metadata, const CommonArguments& common);

}  // namespace veery::cli
