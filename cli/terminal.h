// Talks to the person. Names come from files that anyone may have written, so nothing reaches the
// terminal without escaping.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "veery/error.h"

namespace veery::cli {

// The text on one line, with control characters and invalid UTF-8 as backslash escapes.
std::string printable(std::string_view text);

// One line on standard error, which keeps standard output for the result.
void note(std::string_view message);

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorKind::invalid_argument, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace veery::cli
