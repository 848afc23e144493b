// Pictures of 8-bit pixels, and changes of their size and channels.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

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
  Picture(Size size, int channels);  // Refuses one of no pixels.

  uint8_t* at(int x, int y) const {
    return pixels.get() + (int64_t{y} * size.width + x) * channels;
  }

  Size size;
  int channels = 0;  // Grey, RGB or RGBA.
  std::shared_ptr<uint8_t> pixels;
};

Picture with_channels(const Picture& from, int channels);  // From RGB or RGBA.
Picture resized(const Picture& picture, Size size);        // With a cubic filter.

// Averages blocks of pixels as the rows arrive: a cheap first step from a very large picture, which
// then need not be held whole.
class Shrinker {
 public:
  Shrinker(Size from, Size to, int channels);  // `to` is nowhere larger.

  void add_row(const uint8_t* row);
  const Picture& result() const { return result_; }

 private:
  void finish_row(int rows);

  Size from_;
  Picture result_;
  std::vector<uint32_t> sums_;  // Of each column, over the rows of this block.
  int rows_taken_ = 0;
  int rows_made_ = 0;
};

}  // namespace veery::cli
