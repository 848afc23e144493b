// Pictures of 8-bit pixels: decoding, resizing and encoding.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace veery::cli {

struct Size {
  int width = 0;
  int height = 0;

  int64_t area() const { return int64_t{width} * height; }
  bool operator==(const Size&) const = default;
};

// Copies share the pixels.
struct Picture {
  Picture() = default;
  Picture(Size size, int channels);  // Refuses one of no pixels, or too many.

  uint8_t* at(int x, int y) const {
    return pixels.get() + (int64_t{y} * size.width + x) * channels;
  }

  Size size;
  int channels = 0;  // Grey, RGB or RGBA.
  std::shared_ptr<uint8_t> pixels;
};

struct Decoded {
  Picture picture;
  Size original;  // Upright.
  bool has_alpha = false;
  bool turned = false;  // As its EXIF data asks.
};

void check_size(Size size);

// The picture may be smaller than the original, but stays at least `enough` where that was.
Decoded decode_picture(std::string_view encoded, int channels, Size enough);
Picture resized(const Picture& picture, Size size);

std::string encode_png(const Picture& picture);
std::string encode_jpeg(const Picture& picture);

}  // namespace veery::cli
