#include "text.h"

#include "terminal.h"
#include "values.h"

namespace veery::cli {
namespace {

constexpr size_t kValuesShown = 8;
constexpr size_t kRowsShown = 32;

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

// The first values and the range.
std::string summary_of(const TensorView& tensor) {
  const auto summarize = [](const auto& values) {
    std::string line = values.empty() ? "no values" : "";
    for (size_t i = 0; i < std::min(values.size(), kValuesShown); ++i) {
      append(line, " ", show(values[i]));
    }
    if (values.size() <= kValuesShown) return line;
    const auto [lowest, highest] = std::ranges::minmax_element(values);
    return line + fmt::format(" ... (from {} to {})", show(*lowest), show(*highest));
  };
  return std::visit(summarize, values_of(tensor));
}

// Such as key points, or a detector's own rows.
bool is_small_table(const TensorView& tensor) {
  if (tensor.shape.rank() < 2 || !holds_numbers(tensor.dtype())) return false;
  const size_t columns = tensor.shape[tensor.shape.rank() - 1];
  const size_t rows = tensor.shape.product(0, tensor.shape.rank() - 1);
  return columns > 1 && columns <= kValuesShown && rows > kValuesShown && rows <= kRowsShown;
}

void print_table(const TensorView& tensor) {
  const size_t columns = tensor.shape[tensor.shape.rank() - 1];
  const auto print = [&](const auto& values) {
    for (size_t i = 0; i < values.size(); ++i) {
      fmt::print("{:>11}{}", show(values[i]), (i + 1) % columns == 0 ? "\n" : "");
    }
  };
  std::visit(print, values_of(tensor));
}

void print_scores(const std::vector<std::vector<Score>>& lists) {
  for (size_t item = 0; item < lists.size(); ++item) {
    if (lists.size() > 1) fmt::print("  item {}\n", item);
    for (const Score& score : lists[item]) {
      fmt::print("{:9.4f}  {}\n", score.value, printable(name_of(score)));
    }
  }
}

void print_output(const Output& output, bool alone) {
  const TensorView& tensor = output.tensor.view();
  if (!output.understood || !alone) {
    fmt::print("{}: {} {}\n", printable(output.name), name_of(tensor.dtype()),
               to_string(tensor.shape));
  }
  if (!output.understood && is_small_table(tensor)) {
    print_table(tensor);
  } else if (output.understood || (!output.top.empty() && output.top.size() <= kValuesShown)) {
    print_scores(output.top);
  } else {
    fmt::print("  {}\n", summary_of(tensor));
  }
}

}  // namespace

std::string name_of(const Score& score) {
  return score.label.empty() ? fmt::format("index {}", score.index) : score.label;
}

void print_answer(const Answer& answer) {
  if (answer.detections) {
    for (const auto& [score, box] : *answer.detections) {
      const int decimals = std::ranges::max(box) > 1 ? 0 : 3;
      fmt::print("{:9.4f}  {:<16} from ({:.{}f}, {:.{}f}) to ({:.{}f}, {:.{}f})\n", score.value,
                 printable(name_of(score)), box[0], decimals, box[1], decimals, box[2], decimals,
                 box[3], decimals);
    }
  }
  if (answer.segments) {
    for (const Score& share : answer.segments->shares) {
      fmt::print("{:8.1f}%  {}\n", 100 * share.value, printable(name_of(share)));
    }
  }
  for (const Output& output : answer.outputs) {
    if (!output.understood || !output.top.empty()) print_output(output, answer.outputs.size() == 1);
  }
}

void print_window(const Window& window) {
  const std::vector<Output>& outputs = window.answer.outputs;
  for (const Output& output : outputs) {
    std::string scores;
    for (const Score& score : output.top.size() == 1 ? output.top[0] : std::vector<Score>()) {
      append(scores, ", ", fmt::format("{:.2f} {}", score.value, printable(name_of(score))));
    }
    fmt::print("{:8.2f} to {:7.2f} s  {}{}\n", window.start, window.end,
               outputs.size() > 1 ? printable(output.name) + ": " : "",
               scores.empty() ? summary_of(output.tensor.view()) : scores);
  }
}

}  // namespace veery::cli
