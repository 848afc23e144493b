#include "api/graph_builder/request.h"

#include <cmath>

namespace veery::builder {

std::vector<std::string> split_words(std::string_view words) {
  std::vector<std::string> list(1);
  for (const char letter : words) {
    if (letter == ' ') {
      list.emplace_back();
    } else {
      list.back() += letter;
    }
  }
  return list;
}

ValueId Request::input(size_t position) const {
  require(has(position), "input {} is missing", position);
  return inputs[position];
}

void Request::takes_at_most(size_t count) const {
  require(inputs.size() <= count, "it has {} inputs but takes at most {}", inputs.size(), count);
}

TensorType Request::result(const TensorType& usual, size_t output) const {
  return output < types_.size() ? types_[output] : usual;
}

TensorType Request::stated_result() const {
  require(!types_.empty(), "it needs the type of its output");
  return types_[0];
}

ops::Clamp Request::clamp(const std::string& prefix) {
  return {get(prefix + "low", ops::Clamp{}.low), get(prefix + "high", ops::Clamp{}.high)};
}

Ids Request::emit(Op op, Types usual) {
  for (size_t i = 0; i < usual.size(); ++i) usual[i] = result(usual[i], i);
  return draft.add_node(std::move(op), inputs, usual);
}

void Request::finish(size_t outputs) const {
  require(types_.size() <= outputs, "it has {} outputs, not {}", outputs, types_.size());
  for (const auto& [name, attribute] : attributes_) {
    if (asked_.contains(name)) continue;
    std::string known;
    for (const std::string& asked : asked_) known += (known.empty() ? "" : ", ") + asked;
    fail(ErrorKind::invalid_argument, "it has no attribute '{}'; it takes {}", name,
         known.empty() ? "none" : known);
  }
}

const Attribute* Request::find(std::string_view name) {
  asked_.emplace(name);
  const auto found = attributes_.find(name);
  return found == attributes_.end() ? nullptr : &found->second;
}

int Request::choose_index(std::string_view name, std::string_view words, int usual) {
  const std::vector<std::string> list = split_words(words);
  const std::string word = get(name, list[usual]);
  const auto found = std::ranges::find(list, word);
  require(found != list.end(), "'{}' cannot be '{}'; it is one of: {}", name, word, words);
  return static_cast<int>(found - list.begin());
}

void Request::read_window(std::span<ops::WindowAxis> axes) {
  const auto read = [&](std::string_view name, size_t count, double usual) {
    const Attribute* given = find(name);
    return numbers(name, given != nullptr ? *given : Attribute(usual), count);
  };
  const Attribute* padding = find("padding");
  const bool named = padding != nullptr && std::holds_alternative<std::string>(padding->value);
  const auto kind =
      named ? choose("padding", "valid same", ops::Padding::given) : ops::Padding::given;
  const std::vector ends =
      named ? std::vector<double>(2 * axes.size()) : read("padding", 2 * axes.size(), 0);
  const std::vector strides = read("stride", axes.size(), 1);
  const std::vector dilations = read("dilation", axes.size(), 1);
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i] = {narrowed<int>("stride", strides[i]), narrowed<int>("dilation", dilations[i]), kind,
               narrowed<int>("padding", ends[2 * i]), narrowed<int>("padding", ends[2 * i + 1])};
  }
}

std::vector<double> Request::numbers(std::string_view name, const Attribute& given, size_t count) {
  const auto* list = std::get_if<std::vector<double>>(&given.value);
  if (list == nullptr) fail(ErrorKind::invalid_model, "'{}' takes numbers, not a word", name);
  if (count == 0 || list->size() == count) return *list;
  require(list->size() == 1, "'{}' has {} numbers, but takes {}", name, list->size(), count);
  std::vector<double> repeated(count, list->front());
  return repeated;
}

void Request::require_whole(std::string_view name, double value, double lowest, double highest) {
  constexpr double kExact = 0x1p53 - 1;  // Larger ones may have been rounded on their way here.
  lowest = std::max(lowest, -kExact);
  highest = std::min(highest, kExact);
  require(value >= lowest && value <= highest && value == std::floor(value),
          "'{}' takes whole numbers from {} to {}, not {}", name, lowest, highest, value);
}

void Request::convert(std::string_view name, const Attribute& given, std::string& into) {
  const auto* word = std::get_if<std::string>(&given.value);
  if (word == nullptr) fail(ErrorKind::invalid_model, "'{}' takes a word, not numbers", name);
  into = *word;
}

void Request::convert(std::string_view name, const Attribute& given, Shape& into) {
  std::vector<int64_t> dimensions;
  convert(name, given, dimensions);
  into = Shape(dimensions);
  check_shape(into);
}

const Operations& all_operations() {
  static const Operations kAll = [] {
    Operations all;
    for (const auto family :
         {arithmetic_operations, movement_operations, stateful_operations, vision_operations}) {
      all.merge(family());
    }
    return all;
  }();
  return kAll;
}

Ids add_operation(Draft& draft, std::string_view name, Ids inputs, const Attributes& attributes,
                  const Types& types, bool one_output) {
  const auto found = all_operations().find(name);
  if (found == all_operations().end()) {
    fail(ErrorKind::invalid_argument, "there is no operation '{}'", name);
  }
  return draft.add_operator(name, [&] {
    std::ranges::for_each(types, check_type);
    Request request(draft, std::move(inputs), attributes, types);
    Ids outputs = found->second(request);
    request.finish(outputs.size());
    require(!one_output || outputs.size() == 1, "it has {} outputs: use apply_all", outputs.size());
    return outputs;
  });
}

}  // namespace veery::builder
