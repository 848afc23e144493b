#include "picture.h"

#include <stb_image.h>
#include <stb_image_resize.h>
#include <stb_image_write.h>
#include <webp/decode.h>

#include <algorithm>
#include <cstdlib>

#include "jpeg.h"
#include "terminal.h"

namespace veery::cli {
namespace {

constexpr int64_t kMaxPixels = 200'000'000;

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

const uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

Decoded decode_with_stb(std::string_view encoded, int channels) {
  Picture picture;
  Size& size = picture.size;
  int stored_channels = 0;
  if (stbi_info_from_memory(bytes_of(encoded), static_cast<int>(encoded.size()), &size.width,
                            &size.height, &stored_channels) == 0) {
    refuse("not a .npy file, nor a whole JPEG, PNG, WebP, BMP, GIF or PNM image");
  }
  // A BMP stored from the top has a negative height.
  check_size({size.width, std::abs(std::max(size.height, -INT32_MAX))});
  Source source{encoded};
  const stbi_io_callbacks callbacks{Source::read, Source::skip, Source::at_end};
  picture.channels = channels;
  picture.pixels.reset(stbi_load_from_callbacks(&callbacks, &source, &size.width, &size.height,
                                                &stored_channels, channels),
                       stbi_image_free);
  if (source.overrun) refuse("the image is truncated");
  if (!picture.pixels) refuse("the image is damaged or truncated ({})", stbi_failure_reason());
  return {picture, size, stored_channels % 2 == 0};
}

Decoded decode_webp(std::string_view encoded, const WebPBitstreamFeatures& features) {
  if (features.has_animation != 0) refuse("the image is an animated WebP; save one frame of it");
  const Picture picture({features.width, features.height}, 4);
  if (WebPDecodeRGBAInto(bytes_of(encoded), encoded.size(), picture.pixels.get(),
                         4 * picture.size.area(), 4 * features.width) == nullptr) {
    refuse("the image is damaged or truncated");
  }
  return {picture, picture.size, features.has_alpha != 0};
}

// From RGB or RGBA, with stb's weights for grey.
Picture with_channels(const Picture& from, int channels) {
  if (from.channels == channels) return from;
  Picture to(from.size, channels);
  for (int64_t i = 0; i < from.size.area(); ++i) {
    const uint8_t* pixel = from.pixels.get() + i * from.channels;
    uint8_t* result = to.pixels.get() + i * channels;
    if (channels == 1) {
      *result = (77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2]) >> 8;
    } else {
      std::copy_n(pixel, 3, result);
      if (channels == 4) result[3] = 255;
    }
  }
  return to;
}

void append_to(void* text, void* data, int size) {
  static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
}

}  // namespace

void check_size(Size size) {
  if (size.width < 1 || size.height < 1) refuse("there are no pixels");
  if (size.area() > kMaxPixels) {
    refuse("{}x{} is over the limit of {} pixels", size.width, size.height, kMaxPixels);
  }
}

Picture::Picture(Size size, int channels) : size(size), channels(channels) {
  check_size(size);
  pixels.reset(static_cast<uint8_t*>(std::malloc(size.area() * channels)), std::free);
  if (!pixels) throw std::bad_alloc();
}

Decoded decode_picture(std::string_view encoded, int channels, Size enough) {
  Decoded decoded;
  if (WebPBitstreamFeatures features;
      encoded.starts_with("RIFF") &&
      WebPGetFeatures(bytes_of(encoded), encoded.size(), &features) == VP8_STATUS_OK) {
    decoded = decode_webp(encoded, features);
  } else {
    decoded = is_jpeg(encoded) ? decode_jpeg(encoded, enough) : decode_with_stb(encoded, channels);
  }
  decoded.picture = with_channels(decoded.picture, channels);
  return decoded;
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

std::string encode_png(const Picture& picture) {
  std::string file;
  if (stbi_write_png_to_func(append_to, &file, picture.size.width, picture.size.height,
                             picture.channels, picture.pixels.get(), 0) == 0) {
    throw std::bad_alloc();
  }
  return file;
}

std::string encode_jpeg(const Picture& picture) {
  constexpr int kQuality = 92;
  if (std::max(picture.size.width, picture.size.height) > UINT16_MAX) {
    refuse("the image is too large for JPEG; use .png");
  }
  std::string file;
  stbi_write_jpg_to_func(append_to, &file, picture.size.width, picture.size.height,
                         picture.channels, picture.pixels.get(), kQuality);
  return file;
}

}  // namespace veery::cli
