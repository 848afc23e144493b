#include "terminal.h"

#include <fmt/format.h>

#include <cstdio>

namespace veery::cli {

std::string printable(std::string_view text) {
  const std::string literal = fmt::format("{:?}", text);
  std::string result;
  // Without the quotes around it, those inside it need no backslash.
  for (size_t i = 1; i + 1 < literal.size(); ++i) {
    if (literal[i] == '\\' && literal[++i] != '"') result += '\\';
    result += literal[i];
  }
  return result;
}

void note(std::string_view message) {
  std::fputs(("veery: " + printable(message) + "\n").c_str(), stderr);
}

}  // namespace veery::cli
