#include "image.h"

#include <cmath>
#include <cstring>

#include "picture_file.h"
#include "terminal.h"
#include "values.h"

namespace veery::cli {
namespace {

constexpr PixelRange kAssumedRange{-1, 1};
constexpr int kLevels = 256;

// A pixel x becomes (x - mean) / deviation. Both have one value, or one for each channel.
struct Scaling {
  std::vector<float> mean;
  std::vector<float> deviation;
  std::string account;
};

Scaling onto(PixelRange range, std::string account) {
  const float deviation = 255 / (range.second - range.first);
  return {{-range.first * deviation}, {deviation}, std::move(account)};
}

Scaling normalizing(std::vector<float> mean, std::vector<float> deviation, int channels,
                    std::string_view source) {
  if (mean.empty()) mean = {0};
  if (deviation.empty()) deviation = {1};
  const auto usable = [&](const std::vector<float>& values) {
    return (values.size() == 1 || std::ssize(values) == channels) &&
           std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
  };
  std::string formula = fmt::format("(x - {}) / {}", listed(mean), listed(deviation));
  if (!usable(mean) || !usable(deviation) || std::ranges::count(deviation, 0) > 0) {
    refuse("{} from {} cannot normalize {}", formula, source, counted(channels, "channel"));
  }
  return {mean, deviation, fmt::format("pixels as {}, from {}", formula, source)};
}

Scaling scaling_for(const TensorType& type, int channels, const TensorMetadata& metadata,
                    const InputSettings& settings) {
  const auto span = [](PixelRange r) { return fmt::format("{:g}..{:g}", r.first, r.second); };
  if (settings.range) return onto(*settings.range, "pixels mapped to " + span(*settings.range));
  if (!settings.mean.empty() || !settings.deviation.empty()) {
    return normalizing(settings.mean, settings.deviation, channels, "--mean and --std");
  }
  const bool real = type.quantized() || holds_floats(type.dtype);
  // By the metadata's own rule, a uint8 input's quantization undoes the normalization.
  if (real && type.dtype != DType::uint8 && !metadata.deviation.empty()) {
    return normalizing(metadata.mean, metadata.deviation, channels, "the model's metadata");
  }
  if (size_of(type.dtype) == 1) {
    // An 8-bit input was calibrated on images, so its stored range is theirs.
    const int lowest = type.dtype == DType::int8 ? -128 : 0;
    return {{static_cast<float>(type.zero_point() - lowest)},
            {1 / type.scale()},
            fmt::format("pixels stored as {}..{}", lowest, lowest + 255)};
  }
  const PixelRange range = real ? kAssumedRange : PixelRange{0, 255};
  return onto(range, "assuming the range " + span(range) + " (--range LOW,HIGH changes it)");
}

// What each level of each channel is stored as.
Tensor table_of(const Scaling& scaling, const TensorType& type, int channels) {
  std::vector<float> values;
  for (int channel = 0; channel < channels; ++channel) {
    const float mean = scaling.mean[channel % scaling.mean.size()];
    const float deviation = scaling.deviation[channel % scaling.deviation.size()];
    for (int level = 0; level < kLevels; ++level) {
      values.push_back((static_cast<float>(level) - mean) / deviation);
    }
  }
  if (type.quantized() && !type.per_tensor()) refuse("the input has a scale for each channel");
  Tensor table(type, {channels, kLevels});
  assign_real_values(table.view(), values);
  return table;
}

template <class Word>
void look_up(const Picture& picture, const Tensor& table, const ImageLayout& layout,
             const TensorView& input) {
  const int64_t area = layout.size.area();
  const int64_t channels = layout.channels;
  const int64_t step = layout.position(1, 0);
  for (int channel = 0; channel < channels; ++channel) {
    const Word* stored = static_cast<const Word*>(table.view().data) + channel * kLevels;
    const uint8_t* from = picture.pixels.get() + channel;
    Word* to = static_cast<Word*>(input.data) + layout.position(0, channel);
    for (int64_t pixel = 0; pixel < area; ++pixel) {
      std::memcpy(to + pixel * step, stored + from[pixel * channels], sizeof(Word));
    }
  }
}

void store(const Picture& picture, const Tensor& table, const ImageLayout& layout,
           const TensorView& input) {
  switch (size_of(input.dtype())) {
    case 1:
      return look_up<uint8_t>(picture, table, layout, input);
    case 2:
      return look_up<uint16_t>(picture, table, layout, input);
    case 4:
      return look_up<uint32_t>(picture, table, layout, input);
    default:
      return look_up<uint64_t>(picture, table, layout, input);
  }
}

}  // namespace

std::optional<ImageLayout> layout_of(const Shape& shape, bool channels_first) {
  const int rank = shape.rank();
  if (rank != 3 && (rank != 4 || shape[0] != 1)) return std::nullopt;
  const auto size = [&](int from_end) { return static_cast<int>(shape[rank - from_end]); };
  return channels_first ? ImageLayout{{size(1), size(2)}, size(3), true}
                        : ImageLayout{{size(2), size(3)}, size(1), false};
}

std::optional<ImageLayout> picture_layout_of(const Shape& shape) {
  for (const bool channels_first : {false, true}) {
    const std::optional<ImageLayout> layout = layout_of(shape, channels_first);
    if (!layout || layout->channels == 2 || layout->channels > 4) continue;
    if (shape.element_count() > 0) return layout;
  }
  return std::nullopt;
}

FittedImage fit_image(std::string_view encoded, const TensorInfo& input,
                      const TensorMetadata& metadata, const CommonArguments& common) {
  ImageLayout layout = picture_layout_of(input.shape).value();
  const Scaling scaling = scaling_for(input.type, layout.channels, metadata, common.settings);
  // A dimension that the model leaves free, with 1 as a stand-in, takes the picture's size.
  const int rows = input.shape.rank() - (layout.channels_first ? 2 : 3);
  const auto is_free = [&](int axis) {
    return input.shape_signature[axis] < 0 && input.shape[axis] <= 1;
  };
  const Size enough = is_free(rows) || is_free(rows + 1) ? Size{INT32_MAX, INT32_MAX} : layout.size;
  const PictureRequest request{
      .channels = layout.channels, .enough = enough, .max_pixels = common.limits.pixels};
  const Decoded decoded = decode_picture(encoded, request);
  Shape shape = input.shape;
  if (is_free(rows)) shape[rows] = layout.size.height = decoded.original.height;
  if (is_free(rows + 1)) shape[rows + 1] = layout.size.width = decoded.original.width;

  request.check(layout.size);
  const Picture picture = resized(decoded.picture, layout.size);
  const Tensor tensor(input.type, shape);
  store(picture, table_of(scaling, input.type, layout.channels), layout, tensor.view());

  const char* colours = layout.channels == 1 ? "grey" : (layout.channels == 3 ? "RGB" : "RGBA");
  return {tensor, decoded.original, layout,
          fmt::format("{}x{}{} fitted to {}x{} {}{}{}, {}, {}", decoded.original.width,
                      decoded.original.height, decoded.orientation != 1 ? " (turned upright)" : "",
                      layout.size.width, layout.size.height, colours,
                      decoded.has_alpha && layout.channels != 4 ? " without its alpha" : "",
                      layout.channels_first && layout.channels > 1 ? ", channels first" : "",
                      name_of(input.type.dtype), scaling.account)};
}

}  // namespace veery::cli
