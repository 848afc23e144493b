#include "ops/product_arithmetic.h"

#include <array>

#include "ops/checks.h"

namespace veery::ops {
namespace {

bool is_blockwise(const TensorView& tensor) { return tensor.type->quantization.block_size > 0; }

bool is_narrow(const TensorView& tensor) {
  return is_integer(tensor.dtype()) && size_of(tensor.dtype()) <= 2 && tensor.type->quantized() &&
         !is_blockwise(tensor);
}

std::vector<double> factors(const TensorView& tensor, bool as_steps) {
  const Elements elements(tensor);
  std::vector<double> values(tensor.element_count());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = as_steps ? static_cast<double>(elements.steps(i)) : elements.real(i);
  }
  return values;
}

}  // namespace

void check_product_types(const Operands& operands) {
  const TensorView& input = operands.in(0);
  const TensorView& weights = operands.in(1);
  const TensorView& output = operands.out();
  if (input.dtype() == DType::float32 || input.dtype() == DType::float16) {
    const bool dynamic = weights.type->quantized() && size_of(weights.dtype()) == 1;
    const auto is_like_input = [&](const TensorView& tensor) {
      return tensor.dtype() == DType::float32 || tensor.dtype() == input.dtype();
    };
    require_types(operands, (is_like_input(weights) || dynamic) &&
                                output.dtype() == input.dtype() &&
                                (!operands.has(2) || is_like_input(operands.in(2))));
  } else if (*input.type == TensorType{DType::int8} || *input.type == TensorType{DType::int32}) {
    require_types(operands, *weights.type == *input.type &&
                                *output.type == TensorType{DType::int32} && !operands.has(2));
  } else {
    require_types(operands, is_narrow(input) && is_number(input) && is_narrow(weights) &&
                                is_narrow(output) && is_number(output) &&
                                (!operands.has(2) || is_index(operands.in(2))));
  }
}

void check_product_shapes(const Operands& operands, int channel_axis, int64_t depth) {
  const TensorView& weights = operands.in(1);
  const int64_t channels = weights.shape[channel_axis];
  require(!operands.has(2) || operands.in(2).element_count() == channels,
          "the bias must have {} elements, one per output channel", channels);
  if (!weights.type->quantized()) return;
  check_quantization(weights);
  require_supported(weights.type->per_tensor() || is_blockwise(weights) ||
                        weights.type->quantization.axis == channel_axis,
                    "the weights' scales must run along their output channels, axis {}",
                    channel_axis);
  const size_t input_bytes = is_float(operands.in(0).dtype()) ? 1 : size_of(operands.in(0).dtype());
  const int64_t longest_exact = int64_t{1} << (53 - 8 * (input_bytes + size_of(weights.dtype())));
  if (depth > longest_exact) {
    fail(ErrorKind::limit, "a sum of {} terms is past the limit of {}", depth, longest_exact);
  }
}

ProductArithmetic::ProductArithmetic(const Operands& operands, Clamp clamp, bool quantize_input)
    : operands_(operands), clamp_(clamp), output_(operands.out()) {
  if (operands.has(2)) bias_.emplace(operands.in(2));
  if (!is_float(operands.in(0).dtype()) && operands.in(0).type->quantized()) {
    mode_ = Mode::quantized;
    range_ = clamped_range(*operands.out().type, clamp);
  } else if (quantize_input && !is_float(operands.in(1).dtype()) &&
             operands.in(1).type->quantized()) {
    mode_ = Mode::dynamic;
  }
}

std::vector<double> ProductArithmetic::input_factors() const {
  return factors(operands_.in(0), mode_ == Mode::quantized);
}

std::vector<double> ProductArithmetic::weight_factors() const {
  return factors(operands_.in(1), mode_ != Mode::floating && !is_blockwise(operands_.in(1)));
}

void ProductArithmetic::quantize_rows(std::vector<double>& factors, int64_t row_size) {
  if (mode_ != Mode::dynamic) return;
  for (int64_t first = 0; first < std::ssize(factors); first += row_size) {
    const std::span row(factors.data() + first, row_size);
    const auto [lowest, highest] = std::ranges::minmax(row);
    const auto [scale, zero_point] =
        DynamicQuantization::covering(static_cast<float>(lowest), static_cast<float>(highest));
    for (double& factor : row) {
      const int64_t stored = quantize(static_cast<float>(factor), scale, zero_point, {0, 255});
      factor = static_cast<double>(stored - zero_point);
    }
    row_scales_.push_back(scale);
  }
}

float ProductArithmetic::weight_scale(int64_t channel) const {
  if (is_blockwise(operands_.in(1))) return 1;  // The factors hold their scales.
  const TensorType& type = *operands_.in(1).type;
  return type.quantization.scales[type.per_tensor() ? 0 : channel];
}

void ProductArithmetic::write(int64_t index, int64_t row, int64_t channel, double sum) const {
  if (mode_ == Mode::quantized) {
    const TensorType& input = *operands_.in(0).type;
    const TensorType& output = *operands_.out().type;
    const uint64_t bits = static_cast<uint64_t>(static_cast<int64_t>(sum)) +
                          static_cast<uint64_t>(bias_ ? bias_->integer(channel) : 0);
    const int64_t total =
        size_of(input.dtype) == 1 ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits);
    const float multiplier = sum_multiplier(input.scale(), weight_scale(channel), output.scale());
    output_.set_integer(
        index, round_steps(static_cast<float>(total) * multiplier, output.zero_point(), range_));
    return;
  }
  // An empty input has no rows, and all its sums are zero.
  if (mode_ == Mode::dynamic && !row_scales_.empty()) {
    sum = static_cast<float>(sum) * (row_scales_[row] * weight_scale(channel));
  }
  output_.set_real(index, clamp_(sum + (bias_ ? bias_->real(channel) : 0)));
}

double dot(const double* a, const double* b, int64_t count) {
  // Separate sums do not wait for each other.
  std::array<double, 4> sums{};
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    sums[0] += a[i] * b[i];
    sums[1] += a[i + 1] * b[i + 1];
    sums[2] += a[i + 2] * b[i + 2];
    sums[3] += a[i + 3] * b[i + 3];
  }
  double sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
  for (; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

}  // namespace veery::ops
