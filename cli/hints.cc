#include "hints.h"

#include <charconv>

#include "terminal.h"

namespace veery::cli {
namespace {

std::optional<int> whole_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// [SUBGRAPH:]FIRST[-LAST], if it has that form.
bool add_numbered(const Model& model, std::string_view text, const std::string& backend,
                  std::vector<Hint>& hints) {
  const size_t colon = text.find(':');
  const auto subgraph = colon == std::string_view::npos ? 0 : whole_number(text.substr(0, colon));
  const std::string_view span = text.substr(colon + 1);
  const size_t dash = span.find('-');
  const auto first = whole_number(span.substr(0, dash));
  const auto last = whole_number(span.substr(dash + 1));
  if (!subgraph || !first || !last) return false;
  const auto count = std::ssize(model.operators(*subgraph));
  if (*first > *last || *last >= count) {
    refuse("--hint {}: subgraph {} has operators 0 to {}", text, *subgraph, count - 1);
  }
  for (int index = *first; index <= *last; ++index) hints.push_back({*subgraph, index, backend});
  return true;
}

bool add_named(const Model& model, std::string_view name, const std::string& backend,
               std::vector<Hint>& hints) {
  const size_t before = hints.size();
  for (int subgraph = 0; subgraph < model.subgraph_count(); ++subgraph) {
    const std::vector<OperatorInfo> operators = model.operators(subgraph);
    for (int index = 0; index < std::ssize(operators); ++index) {
      if (operators[index].name == name) hints.push_back({subgraph, index, backend});
    }
  }
  return hints.size() > before;
}

}  // namespace

std::vector<Hint> parse_hints(const Model& model, std::span<const std::string> texts) {
  std::map<std::pair<int, int>, Hint> latest;
  for (const std::string& text : texts) {
    const size_t equals = text.rfind('=');
    if (equals == std::string::npos) refuse("--hint {} is not OPERATOR=BACKEND", text);
    const std::string which = text.substr(0, equals);
    const std::string backend = text.substr(equals + 1);
    std::vector<Hint> hints;
    if (!add_numbered(model, which, backend, hints) && !add_named(model, which, backend, hints)) {
      refuse("--hint {}: the model has no operator {}", text, which);
    }
    for (const Hint& hint : hints) latest[{hint.subgraph, hint.index}] = hint;
  }
  std::vector<Hint> hints;
  for (const auto& [key, hint] : latest) hints.push_back(hint);
  return hints;
}

std::string operator_number(int subgraph, int index) {
  return subgraph == 0 ? std::to_string(index) : fmt::format("{}:{}", subgraph, index);
}

std::string operator_ranges(int subgraph, std::span<const int> indices) {
  std::string text;
  for (size_t first = 0, last = 0; first < indices.size(); first = ++last) {
    while (last + 1 < indices.size() && indices[last + 1] == indices[last] + 1) ++last;
    append(text, ", ", operator_number(subgraph, indices[first]));
    if (last > first) text += fmt::format("-{}", indices[last]);
  }
  return text;
}

}  // namespace veery::cli
