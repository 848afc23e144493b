// Rules for operators that bring values into a range. Most are a few primitives that fuse.
#include <cmath>

#include "frontends/tflite/lowering.h"
#include "ops/compositions.h"
#include "ops/elementwise.h"
#include "ops/sequence.h"

namespace veery::tflite {
namespace {

using ops::Binary;
using ops::Unary;
using U = Unary::Kind;
using B = Binary::Kind;

const TensorType kFloat{DType::float32};

void l2_normalization(Lowering& op) {
  const TensorType type = op.type(op.input(0));
  require_supported((type.dtype == DType::float32 || type.per_tensor()) &&
                        op.type(op.output()).dtype == type.dtype &&
                        op.type(op.output()).quantized() == type.quantized(),
                    "it takes and gives float32 or one quantized type");
  require_supported(op.options<schema::L2NormOptions>().fused_activation_function() ==
                        schema::ActivationFunctionType::NONE,
                    "a fused activation is not supported here");
  add_l2_normalization(op, op.input(0), -1, op.output());
}

void local_response_normalization(Lowering& op) {
  const auto& options = op.options<schema::LocalResponseNormalizationOptions>();
  op.emit(
      ops::LocalResponseNorm{options.radius(), options.bias(), options.alpha(), options.beta()});
}

// Rounds to evenly spaced levels from `min` to `max`, shifted so that zero is one of them.
void fake_quant(Lowering& op) {
  const auto& options = op.options<schema::FakeQuantOptions>();
  require(options.num_bits() >= 2 && options.num_bits() <= 16, "it cannot quantize to {} bits",
          options.num_bits());
  const float lowest = options.narrow_range() ? 1 : 0;
  const auto highest = static_cast<float>((1 << options.num_bits()) - 1);
  const float scale = (options.max() - options.min()) / (highest - lowest);
  require(std::isnormal(scale) && scale > 0, "it cannot quantize from {} to {}", options.min(),
          options.max());
  require_supported(op.type(op.input(0)) == kFloat, "it takes float32");
  const float zero = std::round(std::clamp(lowest - options.min() / scale, lowest, highest));
  const ops::Clamp range{(lowest - zero) * scale, (highest - zero) * scale};

  ValueId value = op.compute(Unary{.clamp = range}, {op.input(0)}, kFloat);
  const auto apply = [&](B kind, float operand) {
    value = op.compute(Binary{kind}, {value, op.stored_scalar(value, operand)}, kFloat);
  };
  apply(B::sub, range.low);
  apply(B::mul, 1.0F / scale);
  apply(B::add, 0.5F);
  value = op.compute(Unary{U::floor}, {value}, kFloat);
  apply(B::mul, scale);
  op.emit(Binary{B::add}, {value, op.stored_scalar(value, range.low)});
}

}  // namespace

std::vector<Rule> normalizing_rules() {
  using enum schema::BuiltinOperator;
  return {
      {FAKE_QUANT, fake_quant},
      {L2_NORMALIZATION, l2_normalization},
      {LOCAL_RESPONSE_NORMALIZATION, local_response_normalization},
  };
}

}  // namespace veery::tflite
