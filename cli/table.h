// Columns of text for the terminal. It escapes each cell, and colours only on a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace veery::cli {

enum class Tone { plain, heading, faint, alert };

void print_line(std::string_view text, Tone tone = Tone::plain);
void print_field(std::string_view name, std::string_view value);  // Unless the value is empty.

// A long name without its middle: converters join many into one.
std::string shortened(std::string_view name, size_t most = 48);

class Table {
 public:
  // A title that starts with '>' aligns its column to the right.
  explicit Table(std::vector<std::string> titles);
  void add(std::vector<std::string> cells, Tone tone = Tone::plain);
  void print() const;

 private:
  struct Row {
    std::vector<std::string> cells;
    Tone tone;
  };
  std::vector<Row> rows_;
  std::vector<size_t> widths_;
  std::vector<bool> to_the_right_;
};

}  // namespace veery::cli
