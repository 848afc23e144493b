#include "jpeg.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>

// These need <cstdio>, and the second the first.
#include <jpeglib.h>
//
#include <jerror.h>

#include "terminal.h"

namespace veery::cli {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;

class Decoder {
 public:
  Decoder() {
    state.err = jpeg_std_error(&errors_);
    state.client_data = this;
    errors_.error_exit = [](j_common_ptr common) {
      std::longjmp(static_cast<Decoder*>(common->client_data)->escape_, 1);
    };
    // libjpeg only warns of lost pixels, and fills them with grey. Cameras' padding is harmless.
    errors_.emit_message = [](j_common_ptr common, int level) {
      constexpr std::array kLosses{JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE,
                                   JWRN_MUST_RESYNC};
      if (level < 0 && std::ranges::count(kLosses, common->err->msg_code) > 0) {
        common->err->error_exit(common);
      }
    };
    attempt([&] { jpeg_create_decompress(&state); });
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&state); }

  // An error jumps out of `calls`, which must therefore hold nothing with a destructor.
  template <class Calls>
  void attempt(const Calls& calls) {
    if (setjmp(escape_) == 0) return calls();
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state), message.data());
    refuse("the image is damaged or truncated ({})", message.data());
  }

  jpeg_decompress_struct state{};

 private:
  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
};

// EXIF's number, from 1 (upright) to 8.
int orientation_of(const jpeg_decompress_struct& state) {
  for (const auto* marker = state.marker_list; marker != nullptr; marker = marker->next) {
    const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
        exif_data_new_from_data(marker->data, marker->data_length), exif_data_unref);
    if (!exif) continue;
    const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) continue;
    const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
  }
  return 1;
}

Size turned(Size size, int orientation) {
  return orientation >= 5 ? Size{size.height, size.width} : size;
}

Picture upright(const Picture& stored, int orientation) {
  if (orientation == 1) return stored;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Picture result(turned(stored.size, orientation), 3);
  for (int y = 0; y < result.size.height; ++y) {
    for (int x = 0; x < result.size.width; ++x) {
      const auto [column, row] = turned({x, y}, orientation);
      std::copy_n(stored.at(from_right ? stored.size.width - 1 - column : column,
                            from_bottom ? stored.size.height - 1 - row : row),
                  3, result.at(x, y));
    }
  }
  return result;
}

// Inks are stored inverted, as Photoshop began it.
Picture without_inks(const Picture& inks) {
  Picture result(inks.size, 3);
  for (int64_t i = 0; i < inks.size.area(); ++i) {
    const uint8_t* ink = inks.pixels.get() + 4 * i;
    for (int c = 0; c < 3; ++c) result.pixels.get()[3 * i + c] = (ink[c] * ink[3] + 127) / 255;
  }
  return result;
}

}  // namespace

Decoded decode_jpeg(std::string_view encoded, Size enough) {
  Decoder decoder;
  jpeg_decompress_struct& state = decoder.state;
  decoder.attempt([&] {
    jpeg_mem_src(&state, reinterpret_cast<const uint8_t*>(encoded.data()), encoded.size());
    jpeg_save_markers(&state, kExifMarker, UINT16_MAX);
    jpeg_read_header(&state, TRUE);
  });
  const int orientation = orientation_of(state);
  const Size original = turned(
      {static_cast<int>(state.image_width), static_cast<int>(state.image_height)}, orientation);
  check_size(original);
  const bool inks = state.num_components == 4;
  state.out_color_space = inks ? JCS_CMYK : JCS_RGB;
  int divisor = 8;
  while (divisor > 1 &&
         (original.width / divisor < enough.width || original.height / divisor < enough.height)) {
    divisor /= 2;
  }
  state.scale_denom = divisor;
  decoder.attempt([&] { jpeg_start_decompress(&state); });
  const Picture stored(
      {static_cast<int>(state.output_width), static_cast<int>(state.output_height)},
      state.output_components);
  decoder.attempt([&] {
    while (state.output_scanline < state.output_height) {
      uint8_t* row = stored.at(0, static_cast<int>(state.output_scanline));
      jpeg_read_scanlines(&state, &row, 1);
    }
  });
  return {upright(inks ? without_inks(stored) : stored, orientation), original, false,
          orientation != 1};
}

}  // namespace veery::cli
