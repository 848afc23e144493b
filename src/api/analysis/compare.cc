// Follows two runs tensor by tensor.
#include <cmath>
#include <functional>

#include "api/analysis/recording.h"
#include "graph/fail.h"
#include "graph/types.h"
#include "veery/analysis.h"

namespace veery {
namespace {

constexpr double kFloatTolerance = 1e-4;
constexpr double kQuantizedTolerance = 0.03;
constexpr double kQuantizingTolerance = 0.1;

bool is_quantized(const Model& model) {
  return std::ranges::any_of(model.tensors(),
                             [](const TensorInfo& tensor) { return tensor.type.quantized(); });
}

double tolerance_for(const Model& model) {
  return is_quantized(model) ? kQuantizedTolerance : kFloatTolerance;
}

std::vector<float> numbers_of(const TensorView& tensor) {
  if (!is_complex(tensor.dtype())) return real_values(tensor);
  const TensorType parts{tensor.dtype() == DType::complex64 ? DType::float32 : DType::float64};
  return real_values({&parts, {tensor.element_count(), 2}, tensor.data});
}

Comparison::Layer measure(const Computed& computed, const TensorView& ours,
                          const TensorView& theirs) {
  Comparison::Layer layer{computed.operator_index, computed.operator_name, computed.tensor.index,
                          computed.tensor.name};
  const std::vector<float> actual = numbers_of(ours);
  const std::vector<float> expected = numbers_of(theirs);
  if (ours.shape != theirs.shape || actual.size() != expected.size()) {
    layer.error = layer.largest_difference = INFINITY;
    return layer;
  }
  double distance = 0;
  double size = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double a = actual[i];
    const double b = expected[i];
    if (std::isfinite(b)) size += b * b;
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const double difference = std::isfinite(a - b) ? std::abs(a - b) : INFINITY;
    distance += difference * difference;
    layer.largest_difference = std::max(layer.largest_difference, difference);
  }
  layer.error = distance == 0 ? 0 : std::sqrt(distance / size);
  if (ours.type->per_tensor()) layer.largest_steps = layer.largest_difference / ours.type->scale();
  return layer;
}

using Counterpart = std::function<std::optional<TensorView>(const Computed&)>;

Comparison follow(Recording& ours, const Counterpart& theirs, double tolerance) {
  if (!(tolerance >= 0)) fail(ErrorKind::invalid_argument, "the tolerance must not be negative");
  Comparison report{.tolerance = tolerance};
  for (const Computed& computed : ours.computed()) {
    const std::optional<TensorView> other = theirs(computed);
    if (!other) {
      ++report.unmatched;
      continue;
    }
    report.layers.push_back(measure(computed, ours.tensor(computed.tensor.index), *other));
    if (!report.first_departure && report.layers.back().error > tolerance) {
      report.first_departure = report.layers.size() - 1;
    }
  }
  if (report.layers.empty()) {
    fail(ErrorKind::invalid_argument, "the two sides have no computed tensor in common");
  }
  return report;
}

std::vector<Tensor> same_real_values(std::span<const TensorView> inputs, const Signature& other) {
  if (inputs.size() != other.inputs.size()) {
    fail(ErrorKind::invalid_argument, "the model has {} inputs, and the other one {}",
         inputs.size(), other.inputs.size());
  }
  std::vector<Tensor> result;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorView& given = inputs[i];
    const TensorInfo& wanted = other.inputs[i];
    const auto allows = [](int64_t stated, int64_t size) { return stated < 0 || stated == size; };
    if (!std::ranges::equal(wanted.shape_signature, given.shape, allows)) {
      fail(ErrorKind::invalid_argument, "input {} has the shape {}, and the other model's {}", i,
           given.shape, wanted.shape);
    }
    if (*given.type == wanted.type) {
      result.emplace_back(given);
    } else {
      assign_real_values(result.emplace_back(wanted.type, given.shape).view(), real_values(given));
    }
  }
  return result;
}

// After falling back from an absent backend, the comparison would be with another one.
void require_first_backend_used(const Model& model, const Options& options) {
  std::string reason;
  for (const Support& support : Program::support(model, options)) {
    if (!support.runs) continue;
    if (!support.answers[0].refusal) return;
    reason = fmt::format("{}: {}", support.answers[0].backend, *support.answers[0].refusal);
  }
  require_supported(reason.empty(), "the other backend takes no operator ({})", reason);
}

}  // namespace

Comparison compare(const Model& model, const Options& options, std::span<const Tensor> inputs,
                   const Options& other, std::optional<double> tolerance,
                   std::string_view signature) {
  require_first_backend_used(model, other);
  Recording ours(model, options, inputs, signature);
  Recording theirs(model, other, inputs, signature);
  const auto counterpart = [&](const Computed& one) { return theirs.tensor(one.tensor.index); };
  return follow(ours, counterpart, tolerance.value_or(tolerance_for(model)));
}

Comparison compare(const Model& model, const Options& options, std::span<const Tensor> inputs,
                   const Model& other, std::optional<double> tolerance,
                   std::string_view signature) {
  Recording ours(model, options, inputs, signature);
  // Hints are for one model's operators.
  Options plain = options;
  plain.hints.clear();
  Recording theirs(other, plain, same_real_values(ours.inputs(), find_entry(other, signature)),
                   signature);
  const std::map<int, int> matches = match_tensors(ours, theirs);
  const auto counterpart = [&](const Computed& one) -> std::optional<TensorView> {
    const auto found = matches.find(one.tensor.index);
    if (found == matches.end()) return std::nullopt;
    return theirs.tensor(found->second);
  };
  const bool alike = is_quantized(model) == is_quantized(other);
  return follow(ours, counterpart,
                tolerance.value_or(alike ? tolerance_for(model) : kQuantizingTolerance));
}

Comparison compare(const Model& model, const Options& options, const std::map<int, Tensor>& saved,
                   std::optional<double> tolerance) {
  const auto saved_view = [&](const TensorInfo& info) -> std::optional<TensorView> {
    const auto found = saved.find(info.index);
    if (found == saved.end()) return std::nullopt;
    const TensorView& view = found->second.view();
    if (view.dtype() != info.type.dtype) {
      fail(ErrorKind::invalid_argument,
           "tensor {} is {}, but was saved as {}; was it saved from another model?", info.index,
           info.type.dtype, view.dtype());
    }
    return TensorView{&info.type, view.shape, view.data};
  };
  std::vector<Tensor> inputs;
  for (const TensorInfo& input : model.inputs()) {
    const std::optional<TensorView> view = saved_view(input);
    if (!view) {
      fail(ErrorKind::invalid_argument, "the saved tensors lack tensor {}, the input '{}'",
           input.index, input.name);
    }
    inputs.emplace_back(*view);
  }
  Recording ours(model, options, inputs, "");
  const auto counterpart = [&](const Computed& one) { return saved_view(one.tensor); };
  return follow(ours, counterpart, tolerance.value_or(tolerance_for(model)));
}

}  // namespace veery
