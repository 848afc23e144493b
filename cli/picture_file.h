// The file formats of pictures. A file's first bytes say which it has.
#pragma once

#include <string>
#include <string_view>

#include "picture.h"

namespace veery::cli {

// What a picture is decoded for, so that a large one need not be decoded whole.
struct PictureRequest {
  int channels = 3;
  Size enough;  // Upright. The result may be smaller than the original, but not than this.
  // Averaged blocks stay this many times finer than that, for the filter that follows.
  int fineness = 4;
  int64_t max_pixels = 0;

  void check(Size stated) const;  // Refuses a header's size if it is over the limit.
  // The stored size to average down to, which is `stored` itself unless that saves much.
  Size shrunk(Size stored, int orientation) const;
};

struct Decoded {
  Picture picture;
  Size original;
  bool has_alpha = false;
  int orientation = 1;  // EXIF's.
};

// The picture and its original size are upright.
Decoded decode_picture(std::string_view encoded, const PictureRequest& request);

// These leave both as they are stored, and give RGB or RGBA.
Decoded decode_jpeg(std::string_view encoded, const PictureRequest& request);
Decoded decode_png(std::string_view encoded, const PictureRequest& request);

std::string encode_png(const Picture& picture);
std::string encode_jpeg(const Picture& picture);

}  // namespace veery::cli
