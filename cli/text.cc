// Prints outputs for a person: the highest scores, or else the first values and the range.
#include <fmt/core.h>

#include "outputs.h"
#include "terminal.h"
#include "values.h"

namespace veery::cli {
namespace {

constexpr size_t kValuesShown = 8;
constexpr size_t kListsShown = 16;

template <class T>
std::string show(const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return "'" + printable(value) + "'";
  } else if constexpr (std::is_floating_point_v<T>) {
    return fmt::format("{:.4g}", value);
  } else {
    return std::to_string(value);
  }
}

template <class T>
void print_values(const std::vector<T>& values) {
  std::string line = values.empty() ? " no values" : "";
  for (size_t i = 0; i < std::min(values.size(), kValuesShown); ++i) line += " " + show(values[i]);
  if (values.size() > kValuesShown) {
    const auto [lowest, highest] = std::ranges::minmax_element(values);
    line += fmt::format(" ... (from {} to {})", show(*lowest), show(*highest));
  }
  fmt::print(" {}\n", line);
}

void print_scores(const std::vector<std::vector<Score>>& lists) {
  for (size_t item = 0; item < lists.size(); ++item) {
    if (lists.size() > 1) fmt::print("  item {}\n", item);
    for (const Score& score : lists[item]) {
      const std::string name =
          score.label.empty() ? fmt::format("index {}", score.index) : printable(score.label);
      fmt::print("{:9.4f}  {}\n", score.value, name);
    }
  }
}

}  // namespace

void print_text(std::span<const Output> outputs) {
  for (const Output& output : outputs) {
    const bool labelled = !output.top.empty() && !output.top[0][0].label.empty();
    if (!labelled || outputs.size() > 1) {
      fmt::print("{}: {} {}\n", printable(output.name), name_of(output.tensor.dtype()),
                 to_string(output.tensor.shape));
    }
    if (labelled || (!output.top.empty() && output.top.size() <= kListsShown)) {
      print_scores(output.top);
    } else {
      std::visit([](const auto& values) { print_values(values); }, values_of(output.tensor));
    }
  }
}

}  // namespace veery::cli
