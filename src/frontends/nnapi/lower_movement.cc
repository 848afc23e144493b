// Rules for operations that rearrange or pick elements, or that tell of shapes.
#include "frontends/nnapi/lowering.h"
#include "ops/compositions.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/rearrange.h"
#include "ops/sequence.h"
#include "ops/shuffle.h"
#include "ops/tables.h"

namespace veery::nnapi {
namespace {

ValueId source(Lowering& op, size_t position = 0) {
  return op.converted(op.input(position), op.output());
}

Lowering::Inputs sources(Lowering& op, size_t first, size_t last) {
  Lowering::Inputs parts;
  for (size_t position = first; position < last; ++position) parts.push_back(source(op, position));
  return parts;
}

// For a primitive with the operation's own inputs, of which it moves the first.
template <class P>
void moved(Lowering& op) {
  Lowering::Inputs inputs = op.inputs(0, op.input_count());
  inputs[0] = source(op);
  op.emit(P{}, std::move(inputs));
}

void concatenation(Lowering& op) {
  const size_t last = op.input_count() - 1;
  op.emit(ops::Concat{op.integer(last)}, sources(op, 0, last));
}

void pack(Lowering& op) {
  ops::add_stack(op, sources(op, 1, op.input_count()), op.integer(0), op.output());
}

void split(Lowering& op) {
  require(op.integer(2) == std::ssize(op.outputs()), "it has {} outputs for {} parts",
          op.outputs().size(), op.integer(2));
  op.emit(ops::Split{}, {source(op), op.input(1)});
}

void squeeze(Lowering& op) {
  ops::Squeeze squeezing;
  if (op.optional_input(1) != kNoValue) squeezing.axes = op.integer_list(1);
  op.emit_tensor(std::move(squeezing), {source(op)});
}

void strided_slice(Lowering& op) {
  const auto bits = [&](size_t position) { return static_cast<uint32_t>(op.integer(position)); };
  const ops::StridedSlice slicing{.begin_mask = bits(4), .end_mask = bits(5)};
  const Lowering::Inputs inputs{source(op), op.input(1), op.input(2), op.input(3)};
  // Unlike a plain index, a shrunk axis has a range like any other, which must hold one element.
  ops::Squeeze shrinking;
  for (int axis = 0; axis < Shape::kMaxRank; ++axis) {
    if (((bits(6) >> axis) & 1U) != 0) shrinking.axes.push_back(axis);
  }
  if (shrinking.axes.empty()) return op.emit(slicing, inputs);
  if (op.operand(3).role == Operand::Role::constant) {
    const std::vector<int> strides = op.integer_list(3);
    std::erase_if(shrinking.axes, [&](int axis) { return axis >= std::ssize(strides); });
    require(std::ranges::all_of(shrinking.axes, [&](int axis) { return strides[axis] > 0; }),
            "a shrunk axis needs a positive stride");
    if (shrinking.axes.empty()) return op.emit(slicing, inputs);
  }
  op.emit_tensor(std::move(shrinking), {op.compute(slicing, inputs, op.type(op.output()))});
}

ValueId rank_of(Lowering& op) { return ops::shape_of(op, ops::shape_of(op, op.input(0))); }

void transpose(Lowering& op) {
  ValueId order = op.optional_input(1);
  if (order == kNoValue) {
    const TensorType index{DType::int32};
    const ValueId zero = op.integers({0});
    const ValueId rising =
        op.compute(ops::Progression{}, {zero, op.integers({1}), rank_of(op)}, index);
    order = op.compute(ops::Reverse{}, {rising, zero}, index);
  }
  op.emit(ops::Transpose{}, {source(op), order});
}

void pad(Lowering& op) {
  const ValueId fill = op.input_count() == 2
                           ? op.zero_like(op.output())
                           : op.compute(ops::Cast{}, {op.input(2)}, op.type(op.output()));
  op.emit(ops::Pad{}, {source(op), op.input(1), fill});
}

// One axis at a time, as the middle one of three.
void mirror_flattened(Lowering& op, const ops::MirrorPad& mirror) {
  const Dimensions& from = op.operand(0).dimensions;
  const Dimensions& to = op.result().dimensions;
  require(from.size() == to.size() &&
              op.dimensions(1) == Dimensions{static_cast<uint32_t>(from.size()), 2},
          "the input, the paddings and the output must be declared with one rank");
  const std::vector<int> borders = op.integer_list(1);
  ValueId value = source(op);
  int32_t outer = 1;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const int before = borders[2 * axis];
    const int after = borders[2 * axis + 1];
    require(int64_t{before} + from[axis] + after == to[axis],
            "axis {} of the output does not fit its paddings", axis);
    const ValueId paddings = op.integers({0, 0, before, after, 0, 0});
    op.graph().values[paddings].shape = {3, 2};
    value = ops::reshaped(op, value, {op.integers({outer, static_cast<int32_t>(from[axis]), -1})});
    value = op.compute(mirror, {value, paddings}, op.type(value));
    outer *= static_cast<int32_t>(to[axis]);
  }
  op.emit(ops::Reshape{}, {value, op.integers({-1})});
}

void mirror_pad(Lowering& op) {
  const int mode = op.integer(2);
  require(mode == 0 || mode == 1, "mode {} does not exist", mode);
  const ops::MirrorPad mirror{.repeats_edge = mode == 1};
  if (is_flattened(op.operand(0).dimensions) || is_flattened(op.result().dimensions))
    return mirror_flattened(op, mirror);
  op.emit(mirror, {source(op), op.input(1)});
}

void channel_shuffle(Lowering& op) {
  op.emit(ops::ChannelShuffle{op.integer(1), op.integer(2)}, {source(op)});
}

void gather(Lowering& op) { op.emit(ops::Gather{op.integer(1)}, {source(op), op.input(2)}); }

void embedding_lookup(Lowering& op) { op.emit(ops::Gather{}, {source(op, 1), op.input(0)}); }

void fill(Lowering& op) { op.emit(ops::BroadcastTo{}, {op.input(1), op.input(0)}); }

void rank(Lowering& op) { op.emit(ops::Squeeze{}, {rank_of(op)}); }

}  // namespace

std::vector<Rule> movement_rules() {
  return {
      {46, "CHANNEL_SHUFFLE", "FHQS4: Tii>T", channel_shuffle},
      {2, "CONCATENATION", "FHQS: T+i>T", concatenation},
      {7, "EMBEDDING_LOOKUP", "FHIQS: IT>T", embedding_lookup},
      {50, "EXPAND_DIMS", "FHIQS: Ti>T", moved<ops::ExpandDims>},
      {100, "FILL", "If>F Ih>H Ii>I", fill},
      {51, "GATHER", "FHIQS: TiI>T", gather},
      {10, "HASHTABLE_LOOKUP", "FIQ: IIT>TQ", [](Lowering& op) { op.emit(ops::SortedLookup{}); }},
      {104, "MIRROR_PAD", "FHIQS: TIi>T", mirror_pad, nullptr, /*takes_flattened=*/true},
      {103, "PACK", "FHIQS: iT+>T", pack},
      {32, "PAD", "FHQS4: TI>T", pad},
      {69, "PAD_V2", "FHQS4: TIv>T", pad},
      {101, "RANK", "ABCFHIQSWY: T>i", rank},
      {22, "RESHAPE", "FHIQS: TI>T", moved<ops::Reshape>},
      {105, "REVERSE", "FHIQS: TI>T", moved<ops::Reverse>},
      {86, "SLICE", "FHIQS: TII>T", moved<ops::Slice>},
      {87, "SPLIT", "FHIQS: Tii>T+", split},
      {34, "SQUEEZE", "FHQS4: TI>T", squeeze},
      {35, "STRIDED_SLICE", "FHQS4: TIIIiii>T", strided_slice},
      {89, "TILE", "FHIQS: TI>T", moved<ops::Tile>},
      {37, "TRANSPOSE", "FHQS4: TI>T", transpose},
  };
}

}  // namespace veery::nnapi
