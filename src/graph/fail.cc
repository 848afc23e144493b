#include "graph/fail.h"

#include <string>

namespace veery {

void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args arguments) {
  std::string message;
  for (const char letter : fmt::vformat(format, arguments)) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x20 || code == 0x7f) {
      message += fmt::format("\\x{:02x}", code);
    } else {
      message += letter;
    }
  }
  throw Error(kind, message);
}

}  // namespace veery
