// What the references of recurrent.h share.
#pragma once

#include <vector>

#include "ops/recurrent.h"

namespace veery::ops {

// Input 0 and the output are both float32 or both int8. Of the other inputs, those whose bits are
// set in `matrices` may be int8, and must be for an int8 input; the rest are float32.
void check_recurrent_types(const Operands& operands, uint32_t matrices);
// An omitted input passes.
void require_input_shape(const Operands& operands, size_t input, const Shape& shape,
                         std::string_view what);
// Checks the shapes of Recurrence's operands, and sets the output's.
void infer_recurrence(const Operands& operands, int64_t sums, int64_t outputs, bool diagonal);

// None for an omitted input.
std::vector<float> reals_of(const Operands& operands, size_t input);
float activate(const Activation& activation, float value);
// To the nearest multiple of `step` that an int16 holds, unless that is zero.
float round_to_step(float value, float step);

// Multiplies rows by the transpose of an input.
class RowProduct {
 public:
  RowProduct(const Operands& operands, size_t input, const RowQuantizer& quantizer);
  std::vector<float> operator()(std::span<const float> row) const;

 private:
  const TensorView* matrix_;
  RowQuantizer quantizer_;
};

}  // namespace veery::ops
