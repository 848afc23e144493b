#include "maps.h"

#include <cmath>

#include "terminal.h"
#include "values.h"

namespace veery::cli {
namespace {

bool covers(Size map, Size input) {
  const int64_t across = int64_t{map.width} * input.height;
  const int64_t down = int64_t{map.height} * input.width;
  return map.width > 1 && map.height > 1 && map.width >= input.width / 8 &&
         std::abs(across - down) <= across / 10;
}

PixelRange finite_span(std::span<const float> values) {
  PixelRange span{INFINITY, -INFINITY};
  for (const float value : values) {
    if (std::isfinite(value)) span = {std::min(span.first, value), std::max(span.second, value)};
  }
  return span;
}

// Generators overshoot their range a little. A single channel, such as depth, may have any.
PixelRange likely_range(std::span<const float> values, int channels) {
  const auto [lowest, highest] = finite_span(values);
  if (highest <= 2 && lowest >= -2) return {lowest < -0.4F ? -1 : 0, 1};
  return channels == 1 && lowest < highest ? PixelRange{lowest, highest} : PixelRange{0, 255};
}

}  // namespace

std::optional<ImageLayout> map_layout_of(const TensorView& output,
                                         const std::optional<Sight>& sight, Reading reading) {
  if (!holds_numbers(output.dtype()) || output.element_count() == 0) return std::nullopt;
  if (reading == Reading::image) return picture_layout_of(output.shape);
  const bool planes = sight && sight->layout.channels_first;
  const bool one_plane = output.shape.rank() == 3 && output.shape[0] == 1;
  for (const bool channels_first : {planes || one_plane, !planes && !one_plane}) {
    const std::optional<ImageLayout> layout = layout_of(output.shape, channels_first);
    if (sight && layout && covers(layout->size, sight->layout.size)) return layout;
  }
  return reading == Reading::segments ? layout_of(output.shape, planes || one_plane) : std::nullopt;
}

bool holds_classes(const TensorView& output, const ImageLayout& layout) {
  return layout.channels == 1 && !holds_floats(output.dtype()) && !output.type->quantized();
}

bool looks_like_image(const TensorView& output, std::span<const float> values,
                      const ImageLayout& layout, const Sight& sight) {
  if (layout.channels != 1) return layout.channels == 3 || layout.channels == sight.layout.channels;
  if (holds_classes(output, layout)) {
    return output.dtype() == DType::uint8 && sight.layout.channels == 1;
  }
  const auto [lowest, highest] = finite_span(values);
  return sight.layout.channels == 1 || lowest < 0 || highest > 1;
}

Picture to_picture(const TensorView& output, std::span<const float> values,
                   const ImageLayout& layout, const TensorMetadata& metadata,
                   std::optional<PixelRange> asked, std::string& account) {
  PixelRange range;
  const char* source = "";
  if (asked) {
    range = *asked;
  } else if (metadata.mean.size() == 1 && metadata.deviation.size() == 1) {
    // For an output, the normalization gives the pixels.
    range = {metadata.mean[0], metadata.mean[0] + 255 * metadata.deviation[0]};
    source = ", from the model's metadata";
  } else if (output.dtype() == DType::uint8 && !output.type->quantized()) {
    range = {0, 255};
  } else {
    range = likely_range(values, layout.channels);
    source = ", judging by its values (--output-range LOW,HIGH changes it)";
  }
  account += fmt::format("a {}x{} image, with {:g}..{:g} as black to white{}", layout.size.width,
                         layout.size.height, range.first, range.second, source);
  const auto outside = [&](float value) {
    return (value - range.first) * (value - range.second) > 0;
  };
  if (2 * std::ranges::count_if(values, outside) > std::ssize(values)) {
    account += "; most of its values are outside that, so check --range and --output-range";
  }
  Picture picture(layout.size, layout.channels);
  const float gain = 255 / (range.second - range.first);
  uint8_t* level = picture.pixels.get();
  for (int64_t pixel = 0; pixel < layout.size.area(); ++pixel) {
    for (int channel = 0; channel < layout.channels; ++channel) {
      const float value = (values[layout.position(pixel, channel)] - range.first) * gain + 0.5F;
      *level++ = static_cast<uint8_t>(value > 0 ? std::min(value, 255.0F) : 0);
    }
  }
  return picture;
}

Segments to_segments(const TensorView& output, std::span<const float> values,
                     const ImageLayout& layout, float threshold) {
  const bool stated = holds_classes(output, layout);
  const auto class_of = [&](int64_t pixel) -> int32_t {
    if (stated) return static_cast<int32_t>(std::clamp(values[pixel], -1e9F, 1e9F));
    if (layout.channels == 1) return values[pixel] >= threshold ? 1 : 0;
    int best = 0;
    for (int channel = 1; channel < layout.channels; ++channel) {
      if (values[layout.position(pixel, channel)] > values[layout.position(pixel, best)]) {
        best = channel;
      }
    }
    return best;
  };
  Segments segments{layout.size};
  std::map<int32_t, int64_t> counts;
  for (int64_t pixel = 0; pixel < layout.size.area(); ++pixel) {
    ++counts[segments.classes.emplace_back(class_of(pixel))];
  }
  for (const auto& [index, count] : counts) {
    segments.shares.push_back(
        {index, static_cast<float>(count) / static_cast<float>(layout.size.area())});
  }
  std::ranges::stable_sort(segments.shares, std::greater(), &Score::value);
  return segments;
}

}  // namespace veery::cli
