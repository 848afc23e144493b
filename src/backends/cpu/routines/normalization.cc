#include "backends/cpu/routines/normalization.h"

#include <algorithm>

#include "backends/cpu/row_polynomial.h"
#include "graph/levers.h"
#include "graph/types.h"
#include "ops/reduction.h"

namespace veery::cpu {
namespace {

constexpr int kDeepest = 16;  // Nodes between a row and its deviation.

class Normalize final : public Routine {
 public:
  Normalize(const KernelTable& kernels, const Plane& plane, Normalization form,
            const std::vector<float>& scales, const std::vector<float>& offsets)
      : kernels_(kernels), form_(form), terms_(2 * plane.channels + kernels.lanes) {
    for (int64_t i = 0; i < plane.channels; ++i) {
      terms_[i] = scales[i % scales.size()];
      terms_[plane.channels + i] = offsets[i % offsets.size()];
    }
    form_.scales = terms_.data();
    form_.offsets = terms_.data() + plane.channels;
    traits = {.name = form.centered ? "layer_norm" : "rms_norm",
              .cycles = static_cast<double>(plane.pixels *
                                            (20 + 3 * divide_up(plane.channels, kernels.lanes)))};
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override { return band; }

  void run(const Task& task) const override {
    kernels_.normalize({task.inputs[0].source(task.pixels.begin), task.pixels.size(),
                        task.columns.size(), task.output.target(task.pixels.begin)},
                       form_);
    task.finish(task.pixels, task.columns);
  }

 private:
  const KernelTable& kernels_;
  Normalization form_;
  std::vector<float> terms_;
};

// Keras keeps a variance from going below zero, which one that is summed from squares never does.
std::optional<RowPolynomial> clamped(const std::optional<RowPolynomial>& x, ops::Clamp clamp) {
  const bool is_variance = x == RowPolynomial(RowPolynomial::kMeanOfSquares) -
                                    RowPolynomial(RowPolynomial::kMeanSquared);
  return clamp == ops::Clamp{} || (is_variance && clamp == ops::Clamp{.low = 0}) ? x : std::nullopt;
}

// Finds the rows that a deviation is of: back through a reduction, a square, and any centering.
std::optional<std::pair<ValueId, int64_t>> find_rows(const Lowering& lowering, ValueId value) {
  const auto count = [&](ValueId id) { return lowering.shape(id).element_count(); };
  const auto is_variable = [&](ValueId id) { return !lowering.plan().graph().is_constant(id); };
  const Node* node = nullptr;
  for (int depth = 0; node == nullptr || node->op.as<ops::Reduce>() == nullptr; ++depth) {
    node = lowering.node_of(lowering.before_reshapes(value));
    if (node == nullptr || depth == kDeepest || node->inputs.empty()) return std::nullopt;
    value =
        node->inputs[node->op.as<ops::Binary>() == nullptr || is_variable(node->inputs[0]) ? 0 : 1];
  }
  const int64_t length = count(value) / count(node->outputs[0]);
  const Node* square = lowering.node_of(lowering.before_reshapes(value));
  if (square == nullptr || square->inputs.empty() || length < 2) return std::nullopt;
  value = lowering.before_reshapes(square->inputs[0]);
  const Node* centering = lowering.binary_of(value, ops::Binary::Kind::sub);
  if (centering != nullptr && is_variable(centering->inputs[1]) &&
      count(centering->inputs[1]) * length == count(value)) {
    value = lowering.before_reshapes(centering->inputs[0]);
  }
  if (count(value) != count(node->inputs[0])) return std::nullopt;
  return std::pair(value, length);
}

}  // namespace

// The values that are polynomials in one tensor's rows.
class RowExpansion {
 public:
  RowExpansion(Lowering& lowering, ValueId rows, int64_t length)
      : lowering_(lowering), rows_(rows), length_(length), size_(count(rows)) {}

  std::optional<RowPolynomial> of(ValueId value, int depth = 0) {
    if (lowering_.type(value).dtype != DType::float32 || depth > kDeepest) return std::nullopt;
    if (lowering_.plan().graph().is_constant(value)) return of_constant(value);
    value = lowering_.before_reshapes(value);
    if (value == rows_) return RowPolynomial(RowPolynomial::kElement);
    if (const auto known = known_.find(value); known != known_.end()) return known->second;
    const Node* node = lowering_.node_of(value);
    return known_[value] = node != nullptr ? of_node(*node, depth) : std::nullopt;
  }

  std::optional<RowPolynomial> of_node(const Node& node, int depth = 0) {
    std::optional<RowPolynomial> result;
    if (const auto* unary = node.op.as<ops::Unary>()) {
      result = clamped(of_unary(node, *unary, depth + 1), unary->clamp);
    }
    if (const auto* binary = node.op.as<ops::Binary>()) {
      result = clamped(of_binary(node, *binary, depth + 1), binary->clamp);
    }
    if (const auto* reduce = node.op.as<ops::Reduce>())
      result = of_reduce(node, *reduce, depth + 1);
    if (!result || !result->is_small() || lowering_.type(node.outputs[0]).dtype != DType::float32)
      return std::nullopt;
    nodes_.push_back(&node);
    return known_[node.outputs[0]] = result;
  }

  // Adds the stage, if that is what `result` is.
  bool define(ValueId output, const RowPolynomial& result) {
    constexpr RowPolynomial::Powers kScaled{1, 0, 0, 1};
    const RowPolynomial::Coefficient scales = result[kScaled];
    const RowPolynomial::Coefficient offsets = result[RowPolynomial::kOne];
    const RowPolynomial rest =
        result - RowPolynomial(kScaled, scales) - RowPolynomial(RowPolynomial::kOne, offsets);
    const RowPolynomial centering =
        RowPolynomial({0, 1, 0, 1}, scales) * (form_.centered ? -1.0F : 0.0F);
    if (rest != centering || count(output) != size_ || !variance_) return false;
    const PlaneId input = lowering_.with_channels(lowering_.input(rows_), length_);
    const Plane plane = lowering_.plane(input);
    lowering_.credit(nodes_);
    lowering_.define(output, lowering_.add(std::make_unique<Normalize>(lowering_.kernels(), plane,
                                                                       form_, scales, offsets),
                                           {input}, plane));
    return true;
  }

 private:
  int64_t count(ValueId value) const { return lowering_.shape(value).element_count(); }
  int64_t last_dim(ValueId value) const { return lowering_.plane_for(value).channels; }
  bool has_whole_rows(ValueId value) const {
    return count(value) == size_ && last_dim(value) == length_;
  }

  std::optional<RowPolynomial> of_constant(ValueId value) const {
    if (count(value) != 1 && (count(value) != length_ || last_dim(value) != length_))
      return std::nullopt;
    const std::shared_ptr<const Buffer> data =
        lowering_.plan().graph().values[value].constant->load();
    return RowPolynomial(RowPolynomial::kOne,
                         {data->as<float>(), data->as<float>() + count(value)});
  }

  std::optional<RowPolynomial> of_unary(const Node& node, const ops::Unary& unary, int depth) {
    using Kind = ops::Unary::Kind;
    std::optional<RowPolynomial> x = of(node.inputs[0], depth);
    if (!x) return std::nullopt;
    if (unary.kind == Kind::identity) return x;
    if (unary.kind == Kind::neg) return *x * -1;
    if (unary.kind == Kind::square) return *x * *x;
    if ((unary.kind != Kind::sqrt && unary.kind != Kind::rsqrt) || !take_variance(*x))
      return std::nullopt;
    return RowPolynomial({0, 0, 0, unary.kind == Kind::rsqrt ? 1 : -1});
  }

  bool take_variance(const RowPolynomial& x) {
    if (variance_) return x == *variance_;
    using P = RowPolynomial;
    const float factor = x[P::kMeanOfSquares][0];
    form_ = {x[P::kMeanSquared][0] != 0, factor, x[P::kOne][0]};
    const P expected = P(P::kMeanOfSquares, {factor}) -
                       P(P::kMeanSquared, {form_.centered ? factor : 0}) +
                       P(P::kOne, {form_.epsilon});
    if (x == expected) variance_ = x;
    return variance_.has_value();
  }

  std::optional<RowPolynomial> of_binary(const Node& node, const ops::Binary& binary, int depth) {
    const ValueId output = node.outputs[0];
    const auto lines_up = [&](ValueId input) {
      if (lowering_.plan().graph().is_constant(input))
        return count(input) == 1 || has_whole_rows(output);
      return count(input) == count(output) ||
             (has_whole_rows(output) && last_dim(input) == 1 && count(input) * length_ == size_);
    };
    if (!std::ranges::all_of(node.inputs, lines_up)) return std::nullopt;
    const std::optional<RowPolynomial> a = of(node.inputs[0], depth);
    const std::optional<RowPolynomial> b = a ? of(node.inputs[1], depth) : std::nullopt;
    if (!a || !b) return std::nullopt;
    using Kind = ops::Binary::Kind;
    if (binary.kind == Kind::add) return *a + *b;
    if (binary.kind == Kind::sub) return *a - *b;
    if (binary.kind == Kind::mul) return *a * *b;
    if (binary.kind == Kind::squared_difference) return (*a - *b) * (*a - *b);
    const std::optional<RowPolynomial> reciprocal = b->reciprocal();
    return binary.kind == Kind::div && reciprocal ? std::optional(*a * *reciprocal) : std::nullopt;
  }

  std::optional<RowPolynomial> of_reduce(const Node& node, const ops::Reduce& reduce, int depth) {
    using Kind = ops::Reduce::Kind;
    const ValueId input = node.inputs[0];
    if (!has_whole_rows(input) || count(node.outputs[0]) * length_ != size_) return std::nullopt;
    const uint32_t axes = ops::Reduce::axis_mask({lowering_.plan().views(node.inputs), {}});
    const std::optional<RowPolynomial> x = of(input, depth);
    if (!x || axes >> (lowering_.shape(input).rank() - 1) == 0) return std::nullopt;
    if (reduce.kind == Kind::sum) return (*x * static_cast<float>(length_)).mean();
    return reduce.kind == Kind::mean ? x->mean() : std::nullopt;
  }

  Lowering& lowering_;
  ValueId rows_;
  int64_t length_;
  int64_t size_;
  std::optional<RowPolynomial> variance_;
  Normalization form_{};
  std::unordered_map<ValueId, std::optional<RowPolynomial>> known_;
  std::vector<const Node*> nodes_;
};

bool lower_as_normalization(Lowering& lowering, const Node& node) {
  std::vector<std::shared_ptr<RowExpansion>> candidates;
  const auto* unary = node.op.as<ops::Unary>();
  if (unary != nullptr &&
      (unary->kind == ops::Unary::Kind::sqrt || unary->kind == ops::Unary::Kind::rsqrt) &&
      is_on(Lever::normalization)) {
    if (const auto rows = find_rows(lowering, node.inputs[0])) {
      candidates.push_back(std::make_shared<RowExpansion>(lowering, rows->first, rows->second));
    }
  }
  for (const ValueId input : node.inputs) {
    const auto known = lowering.row_expansions.find(lowering.before_reshapes(input));
    if (known != lowering.row_expansions.end()) candidates.push_back(known->second);
  }
  for (const std::shared_ptr<RowExpansion>& expansion : candidates) {
    const std::optional<RowPolynomial> result = expansion->of_node(node);
    if (!result) continue;
    lowering.row_expansions[node.outputs[0]] = expansion;
    return expansion->define(node.outputs[0], *result);
  }
  return false;
}

}  // namespace veery::cpu
