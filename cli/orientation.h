// A camera stores a picture as its sensor saw it, and says in EXIF data how to turn it.
#pragma once

#include <string_view>

#include "picture.h"

namespace veery::cli {

// From 1, for upright or unstated, to 8.
int orientation_in(std::string_view exif);
Size turned(Size size, int orientation);
Picture upright(const Picture& stored, int orientation);

}  // namespace veery::cli
