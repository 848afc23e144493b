#include "outputs.h"

#include <cmath>
#include <numeric>

#include "terminal.h"
#include "values.h"

namespace veery::cli {
namespace {

// The length of the lists in a tensor shaped [n] or [batch, 1, ..., n] or [batch, n, 1, ...];
// 0 for any other.
int64_t score_count(const TensorView& tensor) {
  const Shape& shape = tensor.shape;
  if (!holds_floats(tensor.dtype()) && !tensor.type->quantized()) return 0;
  if (shape.rank() == 0 || tensor.element_count() == 0) return 0;
  const int first = shape.rank() == 1 ? 0 : 1;
  const int64_t longest = *std::max_element(shape.begin() + first, shape.end());
  return longest == shape.product(first, shape.rank()) ? longest : 0;
}

std::vector<Score> highest(std::span<const float> scores, std::span<const std::string> labels,
                           int top) {
  std::vector<int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  // A NaN goes last.
  const auto rank = [&](int64_t i) { return std::isnan(scores[i]) ? -INFINITY : scores[i]; };
  std::ranges::stable_sort(order, std::greater(), rank);
  order.resize(std::min<size_t>(top, order.size()));
  std::vector<Score> result;
  result.reserve(order.size());
  for (const int64_t i : order) result.push_back({i, scores[i], labels.empty() ? "" : labels[i]});
  return result;
}

[[noreturn]] void refuse_labels(size_t count, std::span<const Output> outputs) {
  std::string found;
  for (const Output& output : outputs) {
    const int64_t scores = score_count(output.tensor);
    found += fmt::format("{}output '{}' ", found.empty() ? "" : ", ", output.name);
    found += scores > 0 ? fmt::format("has {} scores", scores)
                        : fmt::format("{} is no list of scores", to_string(output.tensor.shape));
  }
  refuse("there are {} labels, but {}", count, found);
}

}  // namespace

std::vector<Output> collect_outputs(Session& session, std::span<const std::string> labels,
                                    int top) {
  std::vector<Output> outputs;
  bool ranked = false;
  for (size_t position = 0; position < session.outputs().size(); ++position) {
    Output output{session.outputs()[position].name, session.output(position)};
    const size_t count = score_count(output.tensor);
    if (labels.empty() ? count > 1 : count == labels.size()) {
      const std::vector<float> scores = real_values(output.tensor);
      for (size_t first = 0; first < scores.size(); first += count) {
        output.top.push_back(highest(std::span(scores).subspan(first, count), labels, top));
      }
      ranked = true;
    }
    outputs.push_back(std::move(output));
  }
  if (!labels.empty() && !ranked) refuse_labels(labels.size(), outputs);
  return outputs;
}

}  // namespace veery::cli
