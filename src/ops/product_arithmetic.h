// The three arithmetics of product.h behind one interface, so that a convolution or a matrix
// product only says which elements meet. Factors are doubles, in which integer sums are exact.
#pragma once

#include <optional>
#include <vector>

#include "graph/op.h"
#include "ops/elements.h"
#include "ops/numerics.h"

namespace veery::ops {

// All take the operands (input, weights, optional bias).
void check_product_types(const Operands& operands);
// The weights have their output channels along `channel_axis`; a sum has `depth` terms.
void check_product_shapes(const Operands& operands, int channel_axis, int64_t depth);

class ProductArithmetic {
 public:
  // Where `quantize_input` is false, dynamic arithmetic dequantizes the weights instead.
  ProductArithmetic(const Operands& operands, Clamp clamp, bool quantize_input);

  // In the tensors' own order.
  std::vector<double> input_factors() const;
  std::vector<double> weight_factors() const;
  // Each `row_size` input factors share a dynamic quantization. Call it before write().
  void quantize_rows(std::vector<double>& factors, int64_t row_size);
  void write(int64_t index, int64_t row, int64_t channel, double sum) const;

 private:
  enum class Mode : uint8_t { floating, quantized, dynamic };

  float weight_scale(int64_t channel) const;

  const Operands& operands_;
  Clamp clamp_;
  Mode mode_ = Mode::floating;
  Elements output_;
  std::optional<Elements> bias_;
  IntegerRange range_;
  std::vector<float> row_scales_;
};

double dot(const double* a, const double* b, int64_t count);

}  // namespace veery::ops
