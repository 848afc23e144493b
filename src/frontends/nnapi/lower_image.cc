// Rules for operations on images, which may be NHWC or NCHW.
#include <cmath>

#include "frontends/nnapi/lowering.h"
#include "ops/compositions.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/movement.h"
#include "ops/product.h"
#include "ops/rearrange.h"
#include "ops/reduction.h"

namespace veery::nnapi {
namespace {

using ops::Pool;
using U = ops::Unary::Kind;
using B = ops::Binary::Kind;

const TensorType kFloat{DType::float32};

// Reads the padding and the strides, and moves `at` past them. Explicit padding is left, right, top
// and bottom in place of one code; `others` counts the integers that follow the strides.
ops::Window read_window(const Lowering& op, size_t& at, size_t others) {
  ops::Window window;
  const size_t past_implicit = at + 3 + others;
  if (past_implicit < op.input_count() && op.operand(past_implicit).type == Type::int32) {
    for (const int axis : {1, 0}) {
      window[axis].before = op.integer(at++);
      window[axis].after = op.integer(at++);
    }
  } else {
    const int code = op.integer(at++);
    require(code == 1 || code == 2, "padding {} does not exist", code);
    window[0].padding = window[1].padding = code == 1 ? ops::Padding::same : ops::Padding::given;
  }
  for (const int axis : {1, 0}) window[axis].stride = op.integer(at++);
  return window;
}

// The activation is at `at`. The layout and the dilations may follow.
void emit_conv(Lowering& op, ops::Window window, int groups, ValueId weights, size_t at) {
  window[1].dilation = op.integer_or(at + 2, 1);
  window[0].dilation = op.integer_or(at + 3, 1);
  // Winograd's rounding errors are past NNAPI's tolerance for float32.
  const auto method = op.relaxed() ? ops::Conv::Method::automatic : ops::Conv::Method::direct;
  const bool channels_first = op.flag(at + 1);
  op.emit_image(ops::Conv{window, groups, op.clamp(at), method},
                {op.image(0, channels_first), weights, op.input(2)}, channels_first);
}

void conv(Lowering& op) {
  size_t at = 3;
  const ops::Window window = read_window(op, at, 1);
  emit_conv(op, window, 1, op.input(1), at);
}

void grouped_conv(Lowering& op) {
  size_t at = 3;
  const ops::Window window = read_window(op, at, 2);
  emit_conv(op, window, op.integer(at), op.input(1), at + 1);
}

void depthwise_conv(Lowering& op) {
  size_t at = 3;
  const ops::Window window = read_window(op, at, 2);
  const int multiplier = op.integer(at);
  const Dimensions filter = combined(op.dimensions(1), {1, 0, 0, 0}).value_or(Dimensions{});
  require(!filter.empty(), "the filter must have shape [1, height, width, channels]");
  require(multiplier > 0 && filter[3] % multiplier == 0, "{} channels cannot have multiplier {}",
          filter[3], multiplier);
  uint32_t groups = filter[3] / multiplier;
  if (groups == 0 && op.dimensions(0).size() == 4)
    groups = op.dimensions(0)[op.flag(at + 2) ? 1 : 3];
  require_supported(groups > 0, "the channels of the input or the filter must be declared");
  emit_conv(op, window, static_cast<int>(groups), ops::depthwise_weights(op, op.input(1)), at + 1);
}

// The height and the width, out of a shape.
ValueId spatial_part(Lowering& op, ValueId shape, bool channels_first) {
  return op.compute(ops::Slice{}, {shape, op.integers({channels_first ? 2 : 1}), op.integers({2})},
                    {DType::int32});
}

void transposed_conv(Lowering& op) {
  size_t at = op.operand(3).type == Type::int32_tensor ? 4 : 3;
  const ops::Window window = read_window(op, at, 1);
  const bool channels_first = op.flag(at + 1);
  // The given shape only decides the padding.
  ValueId shape = kNoValue;
  if (window[0].padding == ops::Padding::same) {
    shape = ops::joined(
        op, {ops::dimensions(op, op.input(0), 0, 1), spatial_part(op, op.input(3), channels_first),
             ops::dimensions(op, op.input(1), 0, 1)});
  }
  op.emit_image(ops::TransposedConv{window, op.clamp(at)},
                {op.image(0, channels_first), op.input(1), op.input(2), shape}, channels_first);
}

template <Pool::Kind kKind, bool kOfSquares = false>
void pool(Lowering& op) {
  size_t at = 1;
  const ops::Window window = read_window(op, at, 3);
  Pool pooling{kKind, {op.integer(at + 1), op.integer(at)}, window};
  const ops::Clamp clamp = op.clamp(at + 2);
  const bool channels_first = op.flag(at + 3);
  const ValueId image = op.image(0, channels_first);
  if (kOfSquares) {
    const ValueId squares = op.compute(ops::Unary{U::square}, {image}, kFloat);
    return op.emit_image(ops::Unary{.kind = U::sqrt, .clamp = clamp},
                         {op.compute(pooling, {squares}, kFloat)}, channels_first);
  }
  pooling.clamp = clamp;
  op.emit_image(pooling, {image}, channels_first);
}

template <bool kBilinear>
void resize(Lowering& op) {
  const bool channels_first = op.flag(3);
  const ValueId image = op.converted(op.image(0, channels_first), op.output());
  const TensorType given = op.type(op.input(1));
  ValueId size = op.graph().add_value(given);
  ops::add_stack(op, {op.input(2), op.input(1)}, 0, size);
  if (given == kFloat) {
    for (const float scale : {op.real(1), op.real(2)}) {
      require(scale > 0 && std::isfinite(scale), "a scale cannot be {}", scale);
    }
    const ValueId old_size = op.compute(ops::Cast{}, {ops::dimensions(op, image, 1, 3)}, kFloat);
    size = op.compute(ops::Cast{}, {op.compute(ops::Binary{B::mul}, {old_size, size}, kFloat)},
                      {DType::int32});
  }
  op.emit_image(ops::Resize{kBilinear, op.flag(4), op.flag(5)}, {image, size}, channels_first);
}

void instance_normalization(Lowering& op) {
  const bool channels_first = op.flag(4);
  const ValueId axes = op.integers({1, 2});
  const auto mean = [&](ValueId id) {
    return op.compute(ops::Reduce{ops::Reduce::Kind::mean, /*keep_dims=*/true}, {id, axes}, kFloat);
  };
  const auto apply = [&](B kind, ValueId a, ValueId b) {
    return op.compute(ops::Binary{kind}, {a, b}, kFloat);
  };
  const ValueId image = op.image(0, channels_first);
  const ValueId centred = apply(B::sub, image, mean(image));
  const ValueId variance = mean(op.compute(ops::Unary{U::square}, {centred}, kFloat));
  const ValueId deviation =
      op.compute(ops::Unary{U::sqrt}, {apply(B::add, variance, op.input(3))}, kFloat);
  op.emit_image(ops::Binary{B::add},
                {apply(B::mul, centred, apply(B::div, op.input(1), deviation)), op.input(2)},
                channels_first);
}

// For a primitive that moves the elements of input 0. The layout is at `at`.
void emit_moved(Lowering& op, size_t at, Op primitive, Lowering::Inputs others = {}) {
  const bool channels_first = op.flag(at);
  others.insert(others.begin(), op.converted(op.image(0, channels_first), op.output()));
  op.emit_image(std::move(primitive), std::move(others), channels_first);
}

template <bool kInverse>
void space_to_depth(Lowering& op) {
  emit_moved(op, 2, ops::SpaceToDepth{op.integer(1), kInverse});
}

void batch_to_space(Lowering& op) {
  emit_moved(op, 2, ops::SpaceToBatch{.inverse = true}, {op.input(1)});
}

void space_to_batch(Lowering& op) {
  const bool channels_first = op.flag(3);
  const ValueId image = op.converted(op.image(0, channels_first), op.output());
  op.emit_image(ops::SpaceToBatch{}, {ops::padded_image(op, image, op.input(2)), op.input(1)},
                channels_first);
}

}  // namespace

std::vector<Rule> image_rules() {
  constexpr std::string_view kPool = "FHQS: Ti6|b>T Ti9|b>T";
  return {
      {3, "CONV_2D", "FHQS: TKDi4|b|ii>T TKDi7|b|ii>T", conv},
      {4, "DEPTHWISE_CONV_2D", "FHQS: TKDi5|b|ii>T TKDi8|b|ii>T", depthwise_conv},
      {55, "GROUPED_CONV_2D", "FHQS: TKDi5b>T TKDi8b>T", grouped_conv},
      {91, "TRANSPOSE_CONV_2D", "FHQS: TKDIi4b>T TKDi7b>T", transposed_conv},

      {1, "AVERAGE_POOL_2D", kPool, pool<Pool::Kind::average>},
      {12, "L2_POOL_2D", "FH: Ti6|b>T Ti9|b>T", pool<Pool::Kind::average, true>},
      {17, "MAX_POOL_2D", kPool, pool<Pool::Kind::max>},
      {23, "RESIZE_BILINEAR", "FHQS: Tii|b|b|b>T Tss|b|b|b>T", resize<true>},
      {94, "RESIZE_NEAREST_NEIGHBOR", "FHQS: Tiib|b|b>T Tssb|b|b>T", resize<false>},
      {57, "INSTANCE_NORMALIZATION", "FH: Tsssb>T", instance_normalization},

      {29, "BATCH_TO_SPACE_ND", "FHQS: TI|b>T", batch_to_space},
      {5, "DEPTH_TO_SPACE", "FHQS: Ti|b>T", space_to_depth<true>},
      {33, "SPACE_TO_BATCH_ND", "FHQS: TII|b>T", space_to_batch},
      {26, "SPACE_TO_DEPTH", "FHQS: Ti|b>T", space_to_depth<false>},
  };
}

}  // namespace veery::nnapi
