#include "ops/recurrent_parts.h"

#include "ops/checks.h"
#include "ops/elements.h"

namespace veery::ops {
namespace {

bool is_symmetric_int8(const TensorView& tensor) {
  const Quantization& quantization = tensor.type->quantization;
  return tensor.dtype() == DType::int8 && tensor.type->quantized() && quantization.axis == 0 &&
         quantization.block_size == 0 &&
         std::ranges::all_of(quantization.zero_points, [](int32_t point) { return point == 0; });
}

}  // namespace

DynamicQuantization RowQuantizer::choose(float lowest, float highest) const {
  if (fixed) return *fixed;
  if (!symmetric) return DynamicQuantization::covering(lowest, highest);
  const float step = std::max(-lowest, highest) / 127.0F;
  return {step < std::numeric_limits<float>::min() ? 1.0F : step, 128};
}

void check_recurrent_types(const Operands& operands, uint32_t matrices) {
  const bool integer = operands.in(0).dtype() == DType::int8;
  const auto is_activation = [&](const TensorView& tensor) {
    return integer ? tensor.dtype() == DType::int8 && tensor.type->per_tensor()
                   : tensor.dtype() == DType::float32;
  };
  require_types(operands, is_activation(operands.in(0)) && is_activation(operands.out()));
  for (size_t i = 1; i < operands.inputs.size(); ++i) {
    if (!operands.has(i)) continue;
    const bool matrix = ((matrices >> i) & 1U) != 0;
    require_types(operands, operands.in(i).dtype() == DType::float32
                                ? !(matrix && integer)
                                : matrix && is_symmetric_int8(operands.in(i)));
  }
}

void require_input_shape(const Operands& operands, size_t input, const Shape& shape,
                         std::string_view what) {
  if (!operands.has(input)) return;
  require(operands.in(input).shape == shape, "{} must have shape {}, not {}", what, shape,
          operands.in(input).shape);
  require(shape.element_count() > 0, "{} must not be empty", what);
  check_quantization(operands.in(input));
}

std::vector<float> reals_of(const Operands& operands, size_t input) {
  return operands.has(input) ? real_values(operands.in(input)) : std::vector<float>();
}

float activate(const Activation& activation, float value) {
  if (activation.logistic) return 1 / (1 + std::exp(-value));
  return activation.tanh ? std::tanh(value) : static_cast<float>(activation.clamp(value));
}

float round_to_step(float value, float step) {
  if (step == 0) return value;
  return dequantize(quantize(value, step, 0, {INT16_MIN, INT16_MAX}), step, 0);
}

RowProduct::RowProduct(const Operands& operands, size_t input, const RowQuantizer& quantizer)
    : matrix_(operands.has(input) ? &operands.in(input) : nullptr), quantizer_(quantizer) {}

std::vector<float> RowProduct::operator()(std::span<const float> row) const {
  std::vector<float> sums(matrix_->shape[0]);
  if (matrix_->dtype() == DType::float32) {
    const float* weight = matrix_->as<const float>().data();
    for (float& sum : sums) {
      double total = 0;
      for (const double value : row) total += value * *weight++;
      sum = static_cast<float>(total);
    }
    return sums;
  }
  const auto [lowest, highest] = std::ranges::minmax(row);
  const auto [scale, zero_point] = quantizer_.choose(lowest, highest);
  std::vector<int64_t> steps;
  for (const float value : row) {
    steps.push_back(quantize(value, scale, zero_point, {0, 255}) - zero_point);
  }
  const std::vector<float>& scales = matrix_->type->quantization.scales;
  const int8_t* weight = matrix_->as<const int8_t>().data();
  for (size_t i = 0; i < sums.size(); ++i) {
    int64_t total = 0;
    for (const int64_t step : steps) total += step * *weight++;
    sums[i] = static_cast<float>(static_cast<int32_t>(total)) * (scale * scales[i % scales.size()]);
  }
  return sums;
}

}  // namespace veery::ops
