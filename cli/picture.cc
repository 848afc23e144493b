#include "picture.h"

#include <stb_image_resize.h>

#include <algorithm>
#include <cstdlib>

#include "terminal.h"

namespace veery::cli {
namespace {

// Where a block begins, when `from` pixels make `to` blocks.
int block_start(int block, int from, int to) {
  return static_cast<int>(int64_t{block} * from / to);
}

}  // namespace

Picture::Picture(Size size, int channels) : size(size), channels(channels) {
  if (size.width < 1 || size.height < 1) refuse("there are no pixels");
  pixels.reset(static_cast<uint8_t*>(std::malloc(size.area() * channels)), std::free);
  if (!pixels) throw std::bad_alloc();
}

Picture with_channels(const Picture& from, int channels) {
  if (from.channels == channels) return from;
  Picture to(from.size, channels);
  for (int64_t i = 0; i < from.size.area(); ++i) {
    const uint8_t* pixel = from.pixels.get() + i * from.channels;
    uint8_t* result = to.pixels.get() + i * channels;
    if (channels == 1) {
      *result = (77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2]) >> 8;  // BT.601's weights.
    } else {
      std::copy_n(pixel, 3, result);
      if (channels == 4) result[3] = 255;
    }
  }
  return to;
}

Picture resized(const Picture& picture, Size size) {
  if (picture.size == size) return picture;  // The filter would blur it.
  Picture result(size, picture.channels);
  if (stbir_resize_uint8(picture.pixels.get(), picture.size.width, picture.size.height, 0,
                         result.pixels.get(), size.width, size.height, 0, picture.channels) == 0) {
    throw std::bad_alloc();
  }
  return result;
}

Shrinker::Shrinker(Size from, Size to, int channels)
    : from_(from), result_(to, channels), sums_(int64_t{from.width} * channels) {}

void Shrinker::add_row(const uint8_t* row) {
  if (from_ == result_.size) {
    std::copy_n(row, sums_.size(), result_.at(0, rows_made_++));
    return;
  }
  std::transform(sums_.begin(), sums_.end(), row, sums_.begin(), std::plus());
  const auto start = [&](int block) {
    return block_start(block, from_.height, result_.size.height);
  };
  if (++rows_taken_ == start(rows_made_ + 1)) finish_row(rows_taken_ - start(rows_made_));
}

void Shrinker::finish_row(int rows) {
  const int64_t channels = result_.channels;
  uint8_t* level = result_.at(0, rows_made_++);
  for (int x = 0, left = 0; x < result_.size.width; ++x) {
    const int right = block_start(x + 1, from_.width, result_.size.width);
    const float share = 1 / (static_cast<float>(rows) * static_cast<float>(right - left));
    for (int channel = 0; channel < channels; ++channel) {
      int64_t sum = 0;
      for (int column = left; column < right; ++column) sum += sums_[column * channels + channel];
      *level++ =
          static_cast<uint8_t>(static_cast<float>(sum) * share + 0.5F);  // NOLINT(*-roundings)
    }
    left = right;
  }
  std::ranges::fill(sums_, 0);
}

}  // namespace veery::cli
