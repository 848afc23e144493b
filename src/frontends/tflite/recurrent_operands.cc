#include "frontends/tflite/recurrent_operands.h"

#include "ops/elementwise.h"
#include "ops/movement.h"

namespace veery::tflite {
namespace {

bool is_byte(DType dtype) { return dtype == DType::int8 || dtype == DType::uint8; }

// Old converters labelled these weights uint8; their bytes are int8 all the same.
ValueId stacked_bytes(Lowering& op, const Lowering::Inputs& parts) {
  Shape shape = op.value(parts[0]).shape;
  require(shape.rank() > 0 && shape.element_count() > 0, "its weights have shape {}", shape);
  TensorType type{DType::int8};
  std::vector<float>& scales = type.quantization.scales;
  std::vector<std::shared_ptr<const Constant>> constants;
  for (const ValueId id : parts) {
    const Value& part = op.value(id);
    const Quantization& quantization = part.type.quantization;
    require_supported(part.constant && is_byte(part.type.dtype) && part.type.quantized(),
                      "8-bit weights must all be constants with a scale");
    require_supported(
        quantization.axis == 0 && quantization.block_size == 0 &&
            (part.type.dtype == DType::uint8 ||
             std::ranges::count(quantization.zero_points, 0) == std::ssize(quantization.scales)),
        "8-bit weights must have one scale, or one per row, and no zero point");
    for (int64_t row = 0; row < shape[0]; ++row) {
      scales.push_back(quantization.scales[row % std::ssize(quantization.scales)]);
    }
    constants.push_back(part.constant);
  }
  type.quantization.zero_points.resize(scales.size());
  shape[0] *= std::ssize(parts);
  const auto join = [constants](std::span<std::byte> whole) {
    std::byte* next = whole.data();
    for (const auto& part : constants) next = std::copy_n(part->load()->data(), part->size(), next);
  };
  return op.graph().add_value(std::move(type), shape,
                              Constant::computed(shape.element_count(), join));
}

}  // namespace

ValueId stacked(Lowering& op, const Lowering::Inputs& parts) {
  const auto omitted = std::ranges::count(parts, kNoValue);
  if (omitted == std::ssize(parts)) return kNoValue;
  require(omitted == 0, "some gates lack a tensor that others have");
  for (const ValueId id : parts) {
    require(op.value(id).shape == op.value(parts[0]).shape,
            "its gates have tensors of shapes {} and {}", op.value(parts[0]).shape,
            op.value(id).shape);
  }
  if (is_byte(op.type(parts[0]).dtype)) return stacked_bytes(op, parts);
  return parts.size() == 1 ? parts[0] : op.compute(ops::Concat{}, parts, op.type(parts[0]));
}

ValueId as_reals(Lowering& op, ValueId id) {
  if (id == kNoValue || op.type(id).dtype == DType::float32) return id;
  if (op.type(id).dtype == DType::uint8) id = stacked_bytes(op, {id});
  const ValueId reals = op.compute(ops::Unary{}, {id}, {DType::float32});
  op.graph().values[reals].shape = op.value(id).shape;
  return reals;
}

ValueId as_reals(Lowering& op, ValueId id, float scale) {
  if (id == kNoValue) return id;
  require_supported(op.type(id).dtype == DType::int32, "an integer layer cannot have a {} bias",
                    op.type(id).dtype);
  const ValueId factor = op.graph().add_value(
      {DType::float32}, {}, Constant::copy_of(std::as_bytes(std::span(&scale, 1))));
  const ValueId reals =
      op.compute(ops::Binary{ops::Binary::Kind::mul},
                 {op.compute(ops::Cast{}, {id}, {DType::float32}), factor}, {DType::float32});
  op.graph().values[reals].shape = op.value(id).shape;
  return reals;
}

ops::Activation activation_of(schema::ActivationFunctionType activation) {
  return {activation == schema::ActivationFunctionType::TANH, Lowering::clamp_of(activation)};
}

void add_directions(Lowering& op, ValueId auxiliary, bool has_auxiliary_weights, bool merge,
                    const std::function<void(bool, DirectionInputs, ValueId)>& add) {
  require(op.outputs().size() == (merge ? 1 : 2), "it has {} outputs instead of {}",
          op.outputs().size(), merge ? 1 : 2);
  Lowering::Inputs outputs = op.outputs();
  if (merge) {
    outputs = {op.graph().add_value(op.type(op.output())),
               op.graph().add_value(op.type(op.output()))};
  }
  const DirectionInputs forward{op.input(0), has_auxiliary_weights ? auxiliary : kNoValue};
  add(false, forward, outputs[0]);
  add(true, auxiliary == forward.second ? forward : DirectionInputs{auxiliary}, outputs[1]);
  if (merge) op.emit(ops::Concat{-1}, outputs);
}

}  // namespace veery::tflite
