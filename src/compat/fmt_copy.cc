// The compiled part of fmt, which Debian has only as a shared library. With this copy, a C library
// of this folder needs no file but itself. Built without inlining, it keeps every function used.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace veery::compat {

std::string use_fmt(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

}  // namespace veery::compat
