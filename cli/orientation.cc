#include "orientation.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <string>

namespace veery::cli {

int orientation_in(std::string_view exif) {
  // libexif wants JPEG's prefix, which the other formats leave out.
  constexpr std::string_view kPrefix("Exif\0\0", 6);
  std::string block(exif.starts_with(kPrefix) ? "" : kPrefix);
  block += exif.substr(0, UINT16_MAX);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(reinterpret_cast<const uint8_t*>(block.data()), block.size()),
      exif_data_unref);
  if (!data) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

Size turned(Size size, int orientation) {
  return orientation >= 5 ? Size{size.height, size.width} : size;
}

Picture upright(const Picture& stored, int orientation) {
  if (orientation == 1) return stored;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Picture result(turned(stored.size, orientation), stored.channels);
  for (int y = 0; y < result.size.height; ++y) {
    for (int x = 0; x < result.size.width; ++x) {
      const auto [column, row] = turned({x, y}, orientation);
      std::copy_n(stored.at(from_right ? stored.size.width - 1 - column : column,
                            from_bottom ? stored.size.height - 1 - row : row),
                  stored.channels, result.at(x, y));
    }
  }
  return result;
}

}  // namespace veery::cli
