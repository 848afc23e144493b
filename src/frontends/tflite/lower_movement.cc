// Rules for operators that rearrange or pick elements, or that tell of shapes.
#include "frontends/tflite/lowering.h"
#include "ops/compositions.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace veery::tflite {
namespace {

template <class P>
void moved(Lowering& op) {
  op.emit_moved(P{});
}

void reshape(Lowering& op) {
  std::vector<int32_t> listed = numbers(op.options<schema::ReshapeOptions>().new_shape());
  // Old files have the shape in the options, and may have a second input that is no shape.
  ValueId shape = op.optional_input(1);
  if (shape == kNoValue || op.type(shape).dtype != DType::int32 ||
      (op.graph().is_constant(shape) && op.value(shape).shape.rank() != 1)) {
    if (listed == std::vector{0}) listed.clear();  // Their way to write a scalar.
    require(listed.size() <= Shape::kMaxRank, "the new shape has {} dimensions", listed.size());
    shape = op.integers(listed);
  }
  op.emit_moved(ops::Reshape{}, {op.input(0), shape});
}

void squeeze(Lowering& op) {
  std::vector<int> axes = numbers(op.options<schema::SqueezeOptions>().squeeze_dims());
  require(axes.size() <= Shape::kMaxRank, "it lists {} axes", axes.size());
  op.emit_moved(ops::Squeeze{std::move(axes)});
}

void strided_slice(Lowering& op) {
  const auto& options = op.options<schema::StridedSliceOptions>();
  const auto bits = [](int32_t mask) { return static_cast<uint32_t>(mask); };
  op.emit_moved(ops::StridedSlice{bits(options.begin_mask()), bits(options.end_mask()),
                                  bits(options.ellipsis_mask()), bits(options.new_axis_mask()),
                                  bits(options.shrink_axis_mask()), options.offset()});
}

// LiteRT requantizes the parts of a uint8 tensor, and copies those of any other.
ValueId as_part(Lowering& op, size_t position) {
  const ValueId part = op.input(position);
  const TensorType& from = op.type(part);
  const TensorType& to = op.type(op.output());
  if (from != to && from.dtype == DType::uint8 && to.dtype == DType::uint8 && from.quantized() &&
      to.quantized()) {
    return op.compute(ops::Unary{}, {part}, to);
  }
  return op.relabelled(part, op.output());
}

void concatenation(Lowering& op) {
  const auto& options = op.options<schema::ConcatenationOptions>();
  Lowering::Inputs parts;
  for (size_t i = 0; i < op.inputs().size(); ++i) parts.push_back(as_part(op, i));
  const auto is_constant_scalar = [&](ValueId id) {
    return op.graph().is_constant(id) && op.value(id).shape.rank() == 0;
  };
  if (std::ranges::all_of(op.inputs(), is_constant_scalar)) {
    for (ValueId& part : parts) {
      part = op.compute(ops::ExpandDims{}, {part, op.integers({0})}, op.type(op.output()));
    }
  }
  const ops::Concat concat{options.axis()};
  if (options.fused_activation_function() == schema::ActivationFunctionType::NONE) {
    return op.emit(concat, std::move(parts));
  }
  const ValueId joined = op.compute(concat, std::move(parts), op.type(op.output()));
  op.emit(ops::Unary{}, {joined}, options.fused_activation_function());
}

void pack(Lowering& op) {
  Lowering::Inputs parts;
  for (size_t i = 0; i < op.inputs().size(); ++i) {
    parts.push_back(op.relabelled(op.input(i), op.output()));
  }
  add_stack(op, std::move(parts), op.options<schema::PackOptions>().axis(), op.output());
}

// Gives new values, since the outputs may each have a quantization of their own.
std::vector<ValueId> split_parts(Lowering& op, Lowering::Inputs inputs) {
  std::vector<ValueId> parts(op.outputs().size());
  for (ValueId& part : parts) part = op.graph().add_value(op.type(inputs[0]));
  op.add(ops::Split{}, std::move(inputs), parts);
  return parts;
}

void split(Lowering& op, Lowering::Inputs inputs) {
  const auto keeps_type = [&](ValueId output) { return op.type(output) == op.type(inputs[0]); };
  if (std::ranges::all_of(op.outputs(), keeps_type)) return op.emit(ops::Split{}, inputs);
  const std::vector<ValueId> parts = split_parts(op, std::move(inputs));
  for (size_t i = 0; i < parts.size(); ++i) {
    require(op.type(parts[i]).dtype == op.type(op.outputs()[i]).dtype,
            "output {} differs from the input in type", i);
    op.add(ops::Cast{}, {parts[i]}, {op.outputs()[i]});
  }
}

void unpack(Lowering& op) {
  const int axis = op.options<schema::UnpackOptions>().axis();
  const std::vector<ValueId> parts = split_parts(op, {op.input(0), op.integers({axis})});
  for (size_t i = 0; i < parts.size(); ++i) {
    const ValueId output = op.outputs()[i];
    op.add(ops::Squeeze{{axis}}, {op.relabelled(parts[i], output)}, {output});
  }
}

void pad(Lowering& op) {
  const ValueId given = op.optional_input(2);
  const ValueId fill =
      given == kNoValue ? op.zero_like(op.output()) : op.relabelled(given, op.output());
  op.emit_moved(ops::Pad{}, {op.input(0), op.input(1), fill});
}

void gather(Lowering& op) {
  const auto& options = op.options<schema::GatherOptions>();
  op.emit_moved(ops::Gather{options.axis(), options.batch_dims()});
}

void rank(Lowering& op) {
  op.emit_moved(ops::Squeeze{}, {shape_of(op, shape_of(op, op.input(0)))});
}

void zeros_like(Lowering& op) {
  op.emit(ops::BroadcastTo{}, {op.zero_like(op.output()), shape_of(op, op.input(0))});
}

void fill(Lowering& op) { op.emit_moved(ops::BroadcastTo{}, {op.input(1), op.input(0)}); }

}  // namespace

std::vector<Rule> movement_rules() {
  using enum schema::BuiltinOperator;
  return {
      {BROADCAST_TO, moved<ops::BroadcastTo>},
      {CONCATENATION, concatenation},
      {EXPAND_DIMS, moved<ops::ExpandDims>},
      {FILL, fill},
      {GATHER, gather},
      {GATHER_ND, moved<ops::GatherNd>},
      {PACK, pack},
      {PAD, pad},
      {PADV2, pad},
      {RANK, rank},
      {RESHAPE, reshape},
      {REVERSE_V2, moved<ops::Reverse>},
      {SHAPE, [](Lowering& op) { op.emit(ops::ShapeOf{}); }},
      {SLICE, moved<ops::Slice>},
      {SPLIT,
       [](Lowering& op) {
         split(op, {op.input(1), op.input(0)});
       }},
      {SPLIT_V,
       [](Lowering& op) {
         split(op, {op.input(0), op.input(2), op.input(1)});
       }},
      {SQUEEZE, squeeze},
      {STRIDED_SLICE, strided_slice},
      {TILE, moved<ops::Tile>},
      {TRANSPOSE, moved<ops::Transpose>},
      {UNPACK, unpack},
      {WHERE, [](Lowering& op) { op.emit(ops::Where{}); }},
      {ZEROS_LIKE, zeros_like},
  };
}

}  // namespace veery::tflite
