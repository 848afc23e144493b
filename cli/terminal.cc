#include "terminal.h"

#include <fmt/format.h>

#include <array>
#include <cstdio>

namespace veery::cli {

std::string printable(std::string_view text) {
  const std::string literal = fmt::format("{:?}", text);
  std::string result;
  // Without the quotes around it, those inside it need no backslash.
  for (size_t i = 1; i + 1 < literal.size(); ++i) {
    if (literal[i] == '\\') {
      ++i;
      if (literal[i] != '"') result += '\\';
    }
    result += literal[i];
  }
  return result;
}

void note(std::string_view message) {
  std::fputs(("veery: " + printable(message) + "\n").c_str(), stderr);
}

void note_all(std::span<const std::string> messages) {
  for (const std::string& message : messages) note(message);
}

void append(std::string& list, std::string_view separator, std::string_view item) {
  list.append(list.empty() ? "" : separator).append(item);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(std::span<const float> values) {
  std::string list;
  for (const float value : values) append(list, ", ", fmt::format("{:g}", value));
  return values.size() == 1 ? list : "[" + list + "]";
}

std::string scaled(double value, std::string_view unit) {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T"};
  size_t prefix = 0;
  for (; value >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) value /= 1000;
  return fmt::format("{:.3g}{}{}{}", value, prefix > 0 || !unit.empty() ? " " : "",
                     kPrefixes[prefix], unit);
}

}  // namespace veery::cli
