// Outputs with a height and a width: a class for each pixel, or an image.
#pragma once

#include "answer.h"

namespace veery::cli {

// Unless a reading is asked for, it must have the input picture's proportions and at least an
// eighth of its size.
std::optional<ImageLayout> map_layout_of(const TensorView& output,
                                         const std::optional<Sight>& sight, Reading reading);

// Plain integers, one for each pixel.
bool holds_classes(const TensorView& output, const ImageLayout& layout);
bool looks_like_image(const TensorView& output, std::span<const float> values,
                      const ImageLayout& layout, const Sight& sight);

// Appends to `account` which values became black and white.
Picture to_picture(const TensorView& output, std::span<const float> values,
                   const ImageLayout& layout, const TensorMetadata& metadata,
                   std::optional<PixelRange> asked, std::string& account);
// A pixel's class is its highest channel. With one channel it is the value, or for real values
// whether it reaches the threshold.
Segments to_segments(const TensorView& output, std::span<const float> values,
                     const ImageLayout& layout, float threshold);

}  // namespace veery::cli
