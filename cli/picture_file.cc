#include "picture_file.h"

#include <stb_image.h>
#include <stb_image_write.h>
#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "orientation.h"
#include "terminal.h"

namespace veery::cli {
namespace {

constexpr int kLongestSide = 1'000'000;  // As in libpng. It keeps a row's sums within 32 bits.

const uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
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

Decoded decode_bmp_or_gif(std::string_view encoded, const PictureRequest& request) {
  const stbi_io_callbacks callbacks{Source::read, Source::skip, Source::at_end};
  Picture whole;
  Size& size = whole.size;
  int stored_channels = 0;
  const auto length = static_cast<int>(std::min<size_t>(encoded.size(), INT_MAX));
  if (stbi_info_from_memory(bytes_of(encoded), length, &size.width, &size.height,
                            &stored_channels) == 0) {
    refuse("the image is damaged, truncated, or a compressed BMP");
  }
  size.height = std::abs(std::max(size.height, -INT_MAX));  // Negative if stored from the top.
  request.check(size);
  if (encoded.starts_with("BM") && size.area() / CHAR_BIT > std::ssize(encoded)) {
    refuse("the image is truncated");
  }
  Source source{encoded};
  whole.channels = std::max(request.channels, 3);
  whole.pixels.reset(stbi_load_from_callbacks(&callbacks, &source, &size.width, &size.height,
                                              &stored_channels, whole.channels),
                     stbi_image_free);
  if (source.overrun) refuse("the image is truncated");
  if (!whole.pixels) refuse("the image is damaged or truncated ({})", stbi_failure_reason());
  Shrinker shrinker(size, request.shrunk(size, 1), whole.channels);
  for (int y = 0; y < size.height; ++y) shrinker.add_row(whole.at(0, y));
  return {shrinker.result(), size, stored_channels == 4};
}

int webp_orientation(std::string_view encoded) {
  const WebPData data{bytes_of(encoded), encoded.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> chunks(WebPDemux(&data),
                                                                        WebPDemuxDelete);
  WebPChunkIterator exif;
  if (!chunks || WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif) == 0) return 1;
  return orientation_in({reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size});
}

Decoded decode_webp(std::string_view encoded, const PictureRequest& request) {
  WebPDecoderConfig config;
  const auto check = [](VP8StatusCode status) {
    if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
    if (status != VP8_STATUS_OK) refuse("the image is damaged or truncated");
  };
  WebPInitDecoderConfig(&config);
  check(WebPGetFeatures(bytes_of(encoded), encoded.size(), &config.input));
  if (config.input.has_animation != 0) refuse("the image is an animated WebP; save one frame");
  const Size stored{config.input.width, config.input.height};
  request.check(stored);
  const int orientation = webp_orientation(encoded);
  const Picture picture(request.shrunk(stored, orientation), std::max(request.channels, 3));
  config.options.use_scaling = picture.size == stored ? 0 : 1;
  config.options.scaled_width = picture.size.width;
  config.options.scaled_height = picture.size.height;
  config.output.colorspace = picture.channels == 4 ? MODE_RGBA : MODE_RGB;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {picture.pixels.get(), picture.size.width * picture.channels,
                          static_cast<size_t>(picture.size.area() * picture.channels)};
  check(WebPDecode(bytes_of(encoded), encoded.size(), &config));
  return {picture, stored, config.input.has_alpha != 0, orientation};
}

Decoded decode_as_stored(std::string_view encoded, const PictureRequest& request) {
  if (encoded.starts_with("\xFF\xD8\xFF")) return decode_jpeg(encoded, request);
  if (encoded.starts_with("\x89PNG")) return decode_png(encoded, request);
  if (encoded.starts_with("RIFF") && encoded.substr(0, 12).ends_with("WEBP")) {
    return decode_webp(encoded, request);
  }
  if (encoded.starts_with("BM") || encoded.starts_with("GIF8")) {
    return decode_bmp_or_gif(encoded, request);
  }
  refuse("not a .npy file, nor a JPEG, PNG, WebP, BMP or GIF image");
}

}  // namespace

void PictureRequest::check(Size stated) const {
  if (stated.width < 1 || stated.height < 1) refuse("there are no pixels");
  if (stated.area() > max_pixels) {
    refuse("{}x{} is over the limit of {} pixels (--max-pixels changes it)", stated.width,
           stated.height, max_pixels);
  }
  if (std::max(stated.width, stated.height) > kLongestSide) {
    refuse("{}x{} is over the limit of {} pixels a side", stated.width, stated.height,
           kLongestSide);
  }
}

Size PictureRequest::shrunk(Size stored, int orientation) const {
  const auto side = [&](int own, int64_t wanted) {
    return own >= 2 * fineness * wanted ? static_cast<int>(fineness * wanted) : own;
  };
  const Size wanted = turned(enough, orientation);
  return {side(stored.width, wanted.width), side(stored.height, wanted.height)};
}

Decoded decode_picture(std::string_view encoded, const PictureRequest& request) {
  Decoded decoded = decode_as_stored(encoded, request);
  decoded.picture = upright(with_channels(decoded.picture, request.channels), decoded.orientation);
  decoded.original = turned(decoded.original, decoded.orientation);
  return decoded;
}

std::string encode_jpeg(const Picture& picture) {
  constexpr int kQuality = 92;
  if (std::max(picture.size.width, picture.size.height) > UINT16_MAX) {
    refuse("the image is too large for JPEG; use .png");
  }
  std::string file;
  const auto append_to = [](void* text, void* data, int size) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
  };
  stbi_write_jpg_to_func(append_to, &file, picture.size.width, picture.size.height,
                         picture.channels, picture.pixels.get(), kQuality);
  return file;
}

}  // namespace veery::cli
