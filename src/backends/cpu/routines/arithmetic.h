// Which of the arithmetics of ops/product.h a product uses, and the per-column terms that follow.
#pragma once

#include "backends/cpu/cpu_node.h"

namespace veery::cpu {

enum class Arithmetic {
  floating,
  quantized,
  dynamic,
  wide,      // Quantized with int16 activations, whose sums need more than 32 bits.
  bfloat16,  // Floats, with both factors rounded first.
  float16,   // Likewise, and summed in float16 over short runs.
};

struct ProductTypes {
  Arithmetic arithmetic;
  const TensorType* input;
  const TensorType* weights;
  const TensorType* output;

  float weight_scale(int64_t channel) const {
    const std::vector<float>& scales = weights->quantization.scales;
    return scales[channel < std::ssize(scales) ? channel : channel % std::ssize(scales)];
  }
  float multiplier(int64_t channel) const {
    return ops::sum_multiplier(input->scale(), weight_scale(channel), output->scale());
  }
};

// Reads a stored 8-bit weight as its distance from the zero point.
class WeightSteps {
 public:
  explicit WeightSteps(const TensorType& type)
      : flip_(type.dtype == DType::uint8 ? 0 : 0x80), zero_point_(type.zero_point() + flip_) {}

  int32_t operator()(uint8_t stored) const { return (stored ^ flip_) - zero_point_; }

 private:
  uint8_t flip_;
  int32_t zero_point_;
};

// Throws `unsupported` unless the types of a product's input, weights, bias and output have
// kernels. `channel_axis` is that of the weights' output channels.
ProductTypes product_types(const NodeContext& context, int channel_axis);

// The same, or the 16-bit floats that the caller allows, if the dot's pairs fit `run` consecutive
// floats.
ProductTypes with_precision(const NodeContext& context, ProductTypes types, int64_t run);

// Whether the bias is absent, or is a constant with one element per column.
bool has_constant_bias(const NodeContext& context, int64_t columns);

// Zero where there is none. It repeats where there are more columns than it has elements.
struct Bias {
  const std::byte* data = nullptr;
  int64_t count = 0;
  size_t element_size = 4;

  // A float's bits come as they are.
  int64_t operator[](int64_t column) const;
};

// A constant bias, or null, loaded for as long as this lives.
class LoadedBias : public Bias {
 public:
  explicit LoadedBias(const Value* bias);

 private:
  std::shared_ptr<const Buffer> loaded_;
};

}  // namespace veery::cpu
