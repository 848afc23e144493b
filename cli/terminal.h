// Talks to the person. Names come from files that anyone may have written, so nothing reaches the
// terminal without escaping.
#pragma once

#include <fmt/core.h>

#include <span>
#include <string>
#include <string_view>

#include "veery/error.h"

namespace veery::cli {

// The text on one line, with control characters and invalid UTF-8 as backslash escapes.
std::string printable(std::string_view text);

// One line on standard error, which keeps standard output for the result.
void note(std::string_view message);
void note_all(std::span<const std::string> messages);

// The separator goes only between items.
void append(std::string& list, std::string_view separator, std::string_view item);
std::string counted(size_t count, std::string_view noun);      // "1 file", "2 files"
std::string listed(std::span<const float> values);             // "127.5", "[1, 2, 3]"
std::string scaled(double value, std::string_view unit = "");  // "3.47 MB"

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorKind::invalid_argument, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace veery::cli
