// Rules for operators that move blocks, borders and diagonals.
#include "frontends/tflite/lowering.h"
#include "ops/compositions.h"
#include "ops/rearrange.h"
#include "ops/reinterpret.h"

namespace veery::tflite {
namespace {

template <class Options, bool kInverse>
void space_to_depth(Lowering& op) {
  op.emit_moved(ops::SpaceToDepth{op.options<Options>().block_size(), kInverse});
}

void space_to_batch(Lowering& op) {
  const ValueId padded = padded_image(op, op.relabelled(op.input(0), op.output()), op.input(2));
  op.emit(ops::SpaceToBatch{}, {padded, op.input(1)});
}

void batch_to_space(Lowering& op) {
  const ValueId whole = op.compute(ops::SpaceToBatch{.inverse = true}, {op.input(0), op.input(1)},
                                   op.type(op.input(0)));
  op.emit_moved(ops::Crop{}, {whole, image_borders(op, op.input(2))});
}

void mirror_pad(Lowering& op) {
  using Mode = schema::MirrorPadMode;
  const Mode mode = op.options<schema::MirrorPadOptions>().mode();
  require(mode == Mode::REFLECT || mode == Mode::SYMMETRIC, "mode {} does not exist",
          static_cast<int>(mode));
  op.emit_moved(ops::MirrorPad{.repeats_edge = mode == Mode::SYMMETRIC});
}

void dilate(Lowering& op) {
  op.emit_moved(ops::Dilate{}, {op.input(0), op.input(1), op.relabelled(op.input(2), op.output())});
}

void matrix_diag(Lowering& op) {
  op.emit_moved(ops::SetDiagonal{.fills = true},
                {op.stored_scalar(op.output(), 0), op.relabelled(op.input(0), op.output())});
}

void matrix_set_diag(Lowering& op) {
  op.emit_moved(ops::SetDiagonal{}, {op.input(0), op.relabelled(op.input(1), op.output())});
}

}  // namespace

std::vector<Rule> rearranging_rules() {
  using enum schema::BuiltinOperator;
  return {
      {BATCH_TO_SPACE_ND, batch_to_space},
      {BITCAST, plain<ops::Bitcast>},
      {BROADCAST_ARGS, plain<ops::BroadcastShapes>},
      {DEPTH_TO_SPACE, space_to_depth<schema::DepthToSpaceOptions, true>},
      {DILATE, dilate},
      {MATRIX_DIAG, matrix_diag},
      {MATRIX_SET_DIAG, matrix_set_diag},
      {MIRROR_PAD, mirror_pad},
      {SPACE_TO_BATCH_ND, space_to_batch},
      {SPACE_TO_DEPTH, space_to_depth<schema::SpaceToDepthOptions, false>},
  };
}

}  // namespace veery::tflite
