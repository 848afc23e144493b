#include "backends/cpu/routines/arithmetic.h"

#include <algorithm>
#include <cstring>

#include "graph/fail.h"

namespace veery::cpu {

ProductTypes product_types(const NodeContext& context, int channel_axis) {
  const Storage input = storage_of(context.input(0).type);
  const TensorType& weights = context.input(1).type;
  require_supported(input == storage_of(context.output().type), "no kernel from {} to {}",
                    context.input(0).type.dtype, context.output().type.dtype);
  ProductTypes types{Arithmetic::floating, &context.input(0).type, &weights,
                     &context.output().type};
  if (weights.dtype == DType::float32 && input == kFloat) return types;
  const Quantization& quantization = weights.quantization;
  require_supported(weights.quantized() && size_of(weights.dtype) == 1, "no kernel for {} weights",
                    weights.dtype);
  require_supported(
      weights.per_tensor() || (quantization.block_size == 0 && quantization.axis == channel_axis),
      "no kernel for weights with scales along their depth");
  const IntegerRange range = range_of(weights.dtype);
  require_supported(std::ranges::count(quantization.zero_points, weights.zero_point()) ==
                            std::ssize(quantization.zero_points) &&
                        weights.zero_point() >= range.lowest &&
                        weights.zero_point() <= range.highest,
                    "no kernel for these zero points of the weights");
  require_supported(input != kShort || (types.input->zero_point() == 0 &&
                                        weights.zero_point() == 0 && range.lowest < 0),
                    "no int16 kernel with zero points");
  types.arithmetic = input == kFloat ? Arithmetic::dynamic
                                     : (input == kByte ? Arithmetic::quantized : Arithmetic::wide);
  return types;
}

ProductTypes with_precision(const NodeContext& context, ProductTypes types, int64_t run) {
  constexpr int64_t kShortestRun = 32;  // Below it, rounding the input costs what the dot saves.
  if (context.precision != Precision::exact && types.arithmetic == Arithmetic::floating &&
      run % 2 == 0 && run >= kShortestRun) {
    types.arithmetic =
        context.precision == Precision::bfloat16 ? Arithmetic::bfloat16 : Arithmetic::float16;
  }
  return types;
}

bool has_constant_bias(const NodeContext& context, int64_t columns) {
  return !context.has(2) ||
         (context.input(2).constant && context.input(2).shape.element_count() == columns);
}

int64_t Bias::operator[](int64_t column) const {
  if (data == nullptr) return 0;
  const int64_t index = column < count ? column : column % count;
  if (element_size == sizeof(int64_t)) return reinterpret_cast<const int64_t*>(data)[index];
  int32_t word = 0;
  std::memcpy(&word, data + index * sizeof(word), sizeof(word));
  return word;
}

LoadedBias::LoadedBias(const Value* bias) {
  if (bias == nullptr) return;
  loaded_ = bias->constant->load();
  data = loaded_->data();
  count = bias->shape.element_count();
  element_size = size_of(bias->type.dtype);
}

}  // namespace veery::cpu
