#include "image.h"

#include <stb_image.h>
#include <stb_image_resize.h>

#include <cmath>
#include <memory>
#include <vector>

#include "terminal.h"
#include "values.h"

namespace veery::cli {
namespace {

constexpr int64_t kMaxPixels = 200'000'000;
constexpr PixelRange kAssumedRange{-1, 1};

struct Size {
  int width = 0;
  int height = 0;
  int channels = 0;
};

struct Picture {
  Size size;
  std::unique_ptr<uint8_t, decltype(&stbi_image_free)> pixels{nullptr, stbi_image_free};
};

// Where an input has its rows, which its columns follow, and how many channels.
struct Layout {
  int row_axis = 0;
  int channels = 1;
  bool channels_first = false;
};

Layout layout_of(const TensorInfo& input) {
  const Shape& shape = input.shape;
  const int rank = shape.rank();
  const auto colours = [](int64_t count) { return count == 1 || count == 3 || count == 4; };
  const DType dtype = input.type.dtype;
  const bool numeric = holds_numbers(dtype);
  if (numeric && (rank == 3 || (rank == 4 && shape[0] == 1))) {
    if (colours(shape[rank - 1])) return {rank - 3, static_cast<int>(shape[rank - 1]), false};
    if (colours(shape[rank - 3])) return {rank - 2, static_cast<int>(shape[rank - 3]), true};
  }
  refuse("input '{}' is {} {}, which is no image; give it a .npy file", input.name, name_of(dtype),
         to_string(shape));
}

// stb pads a truncated file with zeros, so the only sign of one is a read at its end.
struct Source {
  std::string_view rest;
  bool overrun = false;

  static int read(void* user, char* into, int size) {
    auto& source = *static_cast<Source*>(user);
    source.overrun |= source.rest.empty() && size > 0;
    const size_t count = source.rest.copy(into, size);
    source.rest.remove_prefix(count);
    return static_cast<int>(count);
  }
  static void skip(void* user, int size) {
    std::string_view& rest = static_cast<Source*>(user)->rest;
    rest.remove_prefix(std::min<size_t>(size, rest.size()));
  }
  static int at_end(void* user) { return static_cast<Source*>(user)->rest.empty() ? 1 : 0; }
};

Picture decode(std::string_view encoded, int channels) {
  Picture picture;
  Size& size = picture.size;
  if (stbi_info_from_memory(reinterpret_cast<const uint8_t*>(encoded.data()),
                            static_cast<int>(encoded.size()), &size.width, &size.height,
                            &size.channels) == 0) {
    refuse("not a .npy file, nor a whole JPEG, PNG, BMP, GIF or PNM image");
  }
  // A BMP stored from the top has a negative height.
  if (std::abs(int64_t{size.width} * size.height) > kMaxPixels) {
    refuse("{}x{} is over the limit of {} pixels", size.width, size.height, kMaxPixels);
  }
  Source source{encoded};
  const stbi_io_callbacks callbacks{Source::read, Source::skip, Source::at_end};
  picture.pixels.reset(stbi_load_from_callbacks(&callbacks, &source, &size.width, &size.height,
                                                &size.channels, channels));
  if (source.overrun) refuse("the image is truncated");
  if (!picture.pixels) refuse("the image is damaged or truncated ({})", stbi_failure_reason());
  return picture;
}

std::vector<uint8_t> resize(const Picture& picture, const Size& to) {
  const Size& from = picture.size;
  if (std::min({from.width, from.height, to.width, to.height}) < 1) refuse("there are no pixels");
  std::vector<uint8_t> pixels(static_cast<size_t>(to.width) * to.height * to.channels);
  if (from.width == to.width && from.height == to.height) {
    std::copy_n(picture.pixels.get(), pixels.size(), pixels.begin());  // The filter would blur it.
  } else if (stbir_resize_uint8(picture.pixels.get(), from.width, from.height, 0, pixels.data(),
                                to.width, to.height, 0, to.channels) == 0) {
    throw std::bad_alloc();
  }
  return pixels;
}

// A dimension that the model leaves free, with 1 as a stand-in, takes the picture's size.
Shape shape_for(const TensorInfo& input, const Layout& layout, const Size& size) {
  Shape shape = input.shape;
  for (const auto& [axis, own] :
       {std::pair(layout.row_axis, size.height), std::pair(layout.row_axis + 1, size.width)}) {
    if (input.shape_signature[axis] < 0 && shape[axis] <= 1) shape[axis] = own;
  }
  return shape;
}

struct Scaling {
  PixelRange range;
  std::string account;
};

Scaling scaling_for(const TensorType& type, std::optional<PixelRange> asked) {
  const auto mapped = [](PixelRange r) { return fmt::format("{:g}..{:g}", r.first, r.second); };
  if (asked) {
    if (!std::isfinite(asked->second - asked->first) || asked->first == asked->second) {
      refuse("--range needs two different, finite numbers");
    }
    return {*asked, "pixels mapped to " + mapped(*asked)};
  }
  if (size_of(type.dtype) == 1) {
    // An 8-bit input was calibrated on images, so its stored range is theirs.
    const int lowest = type.dtype == DType::int8 ? -128 : 0;
    const float black = type.scale() * static_cast<float>(lowest - type.zero_point());
    return {{black, black + 255 * type.scale()},
            fmt::format("pixels stored as {}..{}", lowest, lowest + 255)};
  }
  const bool real = type.quantized() || holds_floats(type.dtype);
  const PixelRange range = real ? kAssumedRange : PixelRange{0, 255};
  return {range, "assuming the range " + mapped(range) + " (--range LOW,HIGH changes it)"};
}

}  // namespace

FittedImage fit_image(std::string_view encoded, const TensorInfo& input,
                      std::optional<PixelRange> range) {
  const Layout layout = layout_of(input);
  const Scaling scaling = scaling_for(input.type, range);
  const Picture picture = decode(encoded, layout.channels);
  const Shape shape = shape_for(input, layout, picture.size);
  const Tensor tensor(input.type, shape);
  const Size size{static_cast<int>(shape[layout.row_axis + 1]),
                  static_cast<int>(shape[layout.row_axis]), layout.channels};
  const std::vector<uint8_t> pixels = resize(picture, size);

  const auto [black, white] = scaling.range;
  const size_t channels = layout.channels;
  const size_t plane = pixels.size() / channels;
  std::vector<float> values(pixels.size());
  for (size_t i = 0; i < pixels.size(); ++i) {
    const size_t at = layout.channels_first ? i % channels * plane + i / channels : i;
    values[at] = black + static_cast<float>(pixels[i]) * (white - black) / 255;
  }
  assign_real_values(tensor.view(), values);

  const char* colours = channels == 1 ? "grey" : (channels == 3 ? "RGB" : "RGBA");
  const bool drops_alpha = picture.size.channels % 2 == 0 && channels != 4;
  return {tensor, fmt::format("{}x{} fitted to {}x{} {}{}{}, {}, {}", picture.size.width,
                              picture.size.height, size.width, size.height, colours,
                              drops_alpha ? " without its alpha" : "",
                              layout.channels_first ? ", channels first" : "",
                              name_of(input.type.dtype), scaling.account)};
}

}  // namespace veery::cli
