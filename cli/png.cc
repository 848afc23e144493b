// PNG goes through libspng, which checks the pixels' checksums and gives them row by row.
#include <spng.h>

#include <algorithm>
#include <cstdlib>

#include "orientation.h"
#include "picture_file.h"
#include "terminal.h"

namespace veery::cli {
namespace {

using Context = std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)>;

constexpr size_t kMostChunkBytes = size_t{64} << 20;  // Text and profiles can be compressed.

Context new_context(int flags) {
  Context context(spng_ctx_new(flags), spng_ctx_free);
  if (!context) throw std::bad_alloc();
  return context;
}

void check(int status) {
  if (status == SPNG_EMEM) throw std::bad_alloc();
  if (status != SPNG_OK && status != SPNG_EOI) {
    refuse("the image is damaged or truncated ({})", spng_strerror(status));
  }
}

int orientation_of(spng_ctx* png) {
  spng_exif exif{};
  return spng_get_exif(png, &exif) == SPNG_OK ? orientation_in({exif.data, exif.length}) : 1;
}

}  // namespace

Decoded decode_png(std::string_view encoded, const PictureRequest& request) {
  const Context context = new_context(0);
  spng_ctx* png = context.get();
  check(spng_set_chunk_limits(png, kMostChunkBytes, kMostChunkBytes));
  check(spng_set_png_buffer(png, encoded.data(), encoded.size()));
  spng_ihdr header{};
  check(spng_get_ihdr(png, &header));
  const Size stored{static_cast<int>(header.width), static_cast<int>(header.height)};
  request.check(stored);
  check(spng_decode_chunks(png));
  int orientation = orientation_of(png);
  spng_trns transparency{};
  const bool has_alpha = header.color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA ||
                         header.color_type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA ||
                         spng_get_trns(png, &transparency) == SPNG_OK;

  // Interlaced rows come in several passes, so those are held whole.
  const bool whole = header.interlace_method != SPNG_INTERLACE_NONE;
  const Picture rows({stored.width, whole ? stored.height : 1}, std::max(request.channels, 3));
  const size_t size = rows.size.area() * rows.channels;
  const bool alpha = rows.channels == 4;
  check(spng_decode_image(png, rows.pixels.get(), size, alpha ? SPNG_FMT_RGBA8 : SPNG_FMT_RGB8,
                          (alpha ? SPNG_DECODE_TRNS : 0) | (whole ? 0 : SPNG_DECODE_PROGRESSIVE)));
  Shrinker shrinker(stored, request.shrunk(stored, orientation), rows.channels);
  for (int y = 0; y < stored.height; ++y) {
    if (!whole) check(spng_decode_row(png, rows.pixels.get(), size));
    shrinker.add_row(rows.at(0, whole ? y : 0));
  }
  // Some programs put the EXIF data after the pixels. Damage there loses none of them.
  if (spng_decode_chunks(png) == SPNG_OK) orientation = orientation_of(png);
  return {shrinker.result(), stored, has_alpha, orientation};
}

std::string encode_png(const Picture& picture) {
  const Context context = new_context(SPNG_CTX_ENCODER);
  spng_ctx* png = context.get();
  spng_ihdr header{.width = static_cast<uint32_t>(picture.size.width),
                   .height = static_cast<uint32_t>(picture.size.height),
                   .bit_depth = 8,
                   .color_type = SPNG_COLOR_TYPE_TRUECOLOR};
  if (picture.channels == 1) header.color_type = SPNG_COLOR_TYPE_GRAYSCALE;
  if (picture.channels == 4) header.color_type = SPNG_COLOR_TYPE_TRUECOLOR_ALPHA;
  check(spng_set_ihdr(png, &header));
  check(spng_set_option(png, SPNG_ENCODE_TO_BUFFER, 1));
  // More effort gains little on a photo.
  check(spng_set_option(png, SPNG_IMG_COMPRESSION_LEVEL, 1));
  check(spng_set_option(png, SPNG_FILTER_CHOICE, SPNG_FILTER_CHOICE_UP));
  check(spng_encode_image(png, picture.pixels.get(), picture.size.area() * picture.channels,
                          SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE));
  size_t size = 0;
  int status = 0;
  const std::unique_ptr<void, decltype(&std::free)> file(spng_get_png_buffer(png, &size, &status),
                                                         std::free);
  check(status);
  return {static_cast<const char*>(file.get()), size};
}

}  // namespace veery::cli
