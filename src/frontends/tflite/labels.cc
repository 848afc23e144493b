#include <algorithm>
#include <charconv>
#include <optional>

#include "graph/fail.h"
#include "veery/metadata.h"

namespace veery {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\x1A";  // The last ends a file on DOS.
  text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  return text.substr(std::min(text.find_first_not_of(kSpace), text.size()));
}

// A blank line between labels is a class without a name; those around them are nothing.
std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (text = trim(text); !text.empty();) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    lines.emplace_back(trim(line));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  }
  return lines;
}

// Numbers in front are indices only if they count the lines, from 0 or 1, in any order: the 5 in
// "5 euro" belongs to the label. Those from 0 may skip a few, as COCO's do.
std::optional<std::vector<std::string>> without_indices(const std::vector<std::string>& lines) {
  std::vector<std::pair<size_t, std::string_view>> numbered;
  for (const std::string& line : lines) {
    size_t index = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), index);
    const std::string_view rest(end, line.data() + line.size());
    if (error != std::errc() || rest.find_first_of(" \t:,;") != 0) return std::nullopt;
    numbered.emplace_back(index, trim(rest.substr(1)));
  }
  std::ranges::sort(numbered);
  const size_t first = std::min<size_t>(numbered.front().first, 1);
  const bool may_skip = first == 0 && numbered.back().first < 2 * numbered.size();
  std::vector<std::string> labels;
  for (const auto& [index, label] : numbered) {
    if (may_skip && index > labels.size()) labels.resize(index);
    if (index != first + labels.size()) return std::nullopt;
    labels.emplace_back(label);
  }
  return labels;
}

}  // namespace

std::vector<std::string> parse_labels(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    fail(ErrorKind::invalid_argument, "this is not UTF-8 text; save the labels as UTF-8");
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const std::vector<std::string> lines = split_lines(text);
  if (lines.empty()) fail(ErrorKind::invalid_argument, "it has no labels");
  return without_indices(lines).value_or(lines);
}

}  // namespace veery
