// JPEG goes through libjpeg, which can decode a large photo at a fraction of its size and cost.
#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>

// These need <cstdio>, and the second the first.
#include <jpeglib.h>
//
#include <jerror.h>

#include "orientation.h"
#include "picture_file.h"
#include "terminal.h"

namespace veery::cli {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;
// Each scan costs a pass over the picture, however few bytes it has. Encoders write about ten.
constexpr int kMostScans = 100;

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
    state.progress = &progress_;
    progress_.progress_monitor = [](j_common_ptr common) {
      if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number > kMostScans) {
        common->err->error_exit(common);
      }
    };
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&state); }

  // An error jumps out of `calls`, which must therefore hold nothing with a destructor.
  template <class Calls>
  void attempt(const Calls& calls) {
    if (setjmp(escape_) == 0) return calls();
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (state.input_scan_number > kMostScans) refuse("the image has over {} scans", kMostScans);
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state), message.data());
    refuse("the image is damaged or truncated ({})", message.data());
  }

  jpeg_decompress_struct state{};

 private:
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
};

int orientation_of(const jpeg_decompress_struct& state) {
  for (const auto* marker = state.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with("Exif")) return orientation_in(data);
  }
  return 1;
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

Decoded decode_jpeg(std::string_view encoded, const PictureRequest& request) {
  Decoder decoder;
  jpeg_decompress_struct& state = decoder.state;
  decoder.attempt([&] {
    jpeg_mem_src(&state, reinterpret_cast<const uint8_t*>(encoded.data()), encoded.size());
    jpeg_save_markers(&state, kExifMarker, UINT16_MAX);
    jpeg_read_header(&state, TRUE);
  });
  const int orientation = orientation_of(state);
  const Size original{static_cast<int>(state.image_width), static_cast<int>(state.image_height)};
  request.check(original);
  const Size enough = turned(request.enough, orientation);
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
  return {inks ? without_inks(stored) : stored, original, false, orientation};
}

}  // namespace veery::cli
