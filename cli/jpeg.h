// JPEG goes through libjpeg, which can decode a large photo at a fraction of its size and cost.
#pragma once

#include "picture.h"

namespace veery::cli {

inline bool is_jpeg(std::string_view content) { return content.starts_with("\xFF\xD8\xFF"); }

// As upright RGB.
Decoded decode_jpeg(std::string_view encoded, Size enough);

}  // namespace veery::cli
