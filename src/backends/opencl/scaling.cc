#include "backends/opencl/scaling.h"

#include "ops/checks.h"

namespace veery::opencl {

Arithmetic arithmetic_of(const NodeContext& context, bool quantizes_input) {
  const TensorType& input = context.input(0).type;
  const Value& weights = context.input(1);
  require_real(input);
  require_real(context.output().type);
  if (context.node.input(2) != kNoValue) {
    const DType bias = context.input(2).type.dtype;
    require_supported(bias == DType::float32 || bias == DType::int32, "no kernel for a bias of {}",
                      bias);
  }
  if (weights.type.dtype == DType::float32) return kFloating;

  const Quantization& quantization = weights.type.quantization;
  require_supported(format_of(weights.type.dtype) != kOpaque, "no kernel for {} weights",
                    weights.type.dtype);
  require_supported(quantization.block_size == 0, "no kernel for weights with a scale per block");
  const IntegerRange range = range_of(weights.type.dtype);
  for (const int32_t zero_point : quantization.zero_points) {
    require_supported(zero_point >= range.lowest && zero_point <= range.highest,
                      "no kernel for a zero point outside {}", weights.type.dtype);
  }
  if (weights.constant) ops::check_quantization({&weights.type, weights.shape});
  if (is_byte(input)) return kQuantized;
  require_supported(weights.constant != nullptr, "no kernel for floats by computed 8-bit weights");
  return quantizes_input ? kDynamic : kFloating;
}

Scaling scaling_of(Lowering& lowering, Arithmetic arithmetic, int64_t channels) {
  if (arithmetic == kFloating) return {kFloating};
  const Node& node = lowering.node();
  const TensorType& input = lowering.type(node.inputs[0]);
  const TensorType& weights = lowering.type(node.inputs[1]);
  const float output_scale = lowering.type(node.outputs[0]).scale();
  std::vector<float> multipliers(channels);
  std::vector<int16_t> zeros(channels + kTileColumns);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const int64_t index = weights.per_tensor() ? 0 : channel;
    const float scale = weights.quantization.scales[index];
    multipliers[channel] =
        arithmetic == kDynamic ? scale : ops::sum_multiplier(input.scale(), scale, output_scale);
    zeros[channel] = static_cast<int16_t>(weights.quantization.zero_points[index]);
  }
  return {arithmetic, input.zero_point(), lowering.constants(multipliers),
          lowering.constants(zeros)};
}

void set_bias_and_rounding(Lowering& lowering, Job& job, int64_t channels, ops::Clamp clamp) {
  const Node& node = lowering.node();
  const TensorType& output = lowering.type(node.outputs[0]);
  // Zero has the same bits as a float and as an integer.
  job.bias = node.input(2) != kNoValue
                 ? lowering.input(node.inputs[2])
                 : Access{kConstants, lowering.constants(std::vector<float>(channels)), kFloat};
  job.rounding = is_byte(output) ? rounding_of_steps(output, output.zero_point(), clamp)
                                 : rounding_to(output, clamp);
}

}  // namespace veery::opencl
