#include "table.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "terminal.h"

namespace veery::cli {
namespace {

bool continues_a_character(char byte) { return (byte & 0xC0) == 0x80; }

size_t width_of(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_a_character);
}

void print_escaped(std::string_view text, Tone tone) {
  static const bool kColour = [] {
    const char* refusal = std::getenv("NO_COLOR");  // NOLINT(concurrency-mt-unsafe)
    return isatty(STDOUT_FILENO) != 0 && (refusal == nullptr || *refusal == '\0');
  }();
  constexpr std::array kCodes{"", "1", "2", "31"};
  if (kColour && tone != Tone::plain) {
    fmt::print("\x1b[{}m{}\x1b[0m\n", kCodes[static_cast<size_t>(tone)], text);
  } else {
    fmt::print("{}\n", text);
  }
}

}  // namespace

void print_line(std::string_view text, Tone tone) { print_escaped(printable(text), tone); }

void print_field(std::string_view name, std::string_view value) {
  if (!value.empty()) print_line(fmt::format("{:<15}{}", name, value));
}

std::string shortened(std::string_view name, size_t most) {
  if (name.size() <= most) return std::string(name);
  size_t head = most / 4;
  size_t tail = name.size() - (most - head - 3);
  while (head > 0 && continues_a_character(name[head])) --head;
  while (tail < name.size() && continues_a_character(name[tail])) ++tail;
  return fmt::format("{}...{}", name.substr(0, head), name.substr(tail));
}

Table::Table(std::vector<std::string> titles) : widths_(titles.size()) {
  for (std::string& title : titles) {
    to_the_right_.push_back(title.starts_with('>'));
    if (to_the_right_.back()) title.erase(0, 1);
  }
  add(std::move(titles), Tone::heading);
}

void Table::add(std::vector<std::string> cells, Tone tone) {
  for (size_t i = 0; i < cells.size(); ++i) {
    cells[i] = printable(cells[i]);
    widths_[i] = std::max(widths_[i], width_of(cells[i]));
  }
  rows_.push_back({std::move(cells), tone});
}

void Table::print() const {
  for (const Row& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const std::string padding(widths_[i] - width_of(row.cells[i]), ' ');
      line += (to_the_right_[i] ? padding + row.cells[i] : row.cells[i] + padding) + "  ";
    }
    print_escaped(line.substr(0, line.find_last_not_of(' ') + 1), row.tone);
  }
}

}  // namespace veery::cli
