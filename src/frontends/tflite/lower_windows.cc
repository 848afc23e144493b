// Rules for convolutions over volumes, and for MediaPipe's pooling with positions.
#include "frontends/tflite/lowering.h"
#include "frontends/tflite/recurrent_operands.h"
#include "frontends/tflite/window.h"
#include "ops/compositions.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/movement.h"
#include "ops/product.h"
#include "ops/unfold.h"
#include "ops/unpool.h"

namespace veery::tflite {
namespace {

// Depth, height, width.
std::array<ops::WindowAxis, 3> volume_window_of(const schema::Conv3DOptions& options) {
  const auto [height, width] = window_of(options.padding(), options.stride_h(), options.stride_w(),
                                         options.dilation_h_factor(), options.dilation_w_factor());
  return {{{options.stride_d(), options.dilation_d_factor(), height.padding}, height, width}};
}

// The window's size is an attribute, so inference holds a resize of the weights to it.
Shape volume_weights(const Lowering& op) {
  const Value& weights = op.value(op.input(1));
  require(weights.shape.rank() == 5 && weights.shape.element_count() > 0,
          "its weights cannot have shape {}", weights.shape);
  require_supported(weights.type.dtype == DType::float32, "its weights must be float32, not {}",
                    weights.type.dtype);
  return weights.shape;
}

// With the taps along the depth moved into the channels, each output slice is a plain convolution.
void conv_3d(Lowering& op) {
  const auto& options = op.options<schema::Conv3DOptions>();
  const auto [depth, height, width] = volume_window_of(options);
  const TensorType real{DType::float32};
  const ValueId any = op.integers({-1});
  const ValueId slices = op.compute(ops::Unfold{depth, volume_weights(op)[0]},
                                    {op.input(0), op.zero_like(op.input(0))}, real);
  // From [KD, KH, KW, C, O] to [O, KH, KW, KD * C].
  const ValueId weights =
      op.compute(ops::Transpose{}, {op.input(1), op.integers({4, 1, 2, 0, 3})}, real);
  const ops::Activation activation = activation_of(options.fused_activation_function());
  ValueId images = op.compute(
      ops::Conv{{height, width}, 1, activation.clamp},
      {reshaped(op, slices, {any, dimensions(op, slices, 2, 5)}),
       reshaped(op, weights, {dimensions(op, weights, 0, 3), any}), op.optional_input(2)},
      real);
  if (activation.tanh) images = op.compute(ops::Unary{ops::Unary::Kind::tanh}, {images}, real);
  op.emit(ops::Reshape{},
          {images, joined(op, {dimensions(op, slices, 0, 2), dimensions(op, images, 1, 4)})});
}

// The output's shape, weights [KD, KH, KW, O, C], input, optional bias.
void transposed_conv_3d(Lowering& op) {
  const auto& options = op.options<schema::Conv3DOptions>();
  const Shape taps = volume_weights(op);
  const ValueId weights =
      reshaped(op, op.input(1), {op.integers({-1}), dimensions(op, op.input(1), 4, 5)});
  const ValueId patches =
      op.compute(ops::MatMul{.transpose_b = true, .rows = ops::MatMul::Rows::keep_dims},
                 {op.input(2), weights}, {DType::float32});
  op.emit(ops::OverlapAdd{volume_window_of(options), {taps[0], taps[1], taps[2]}},
          {patches, op.input(0), op.optional_input(3)}, options.fused_activation_function());
}

// The options are the bytes of a C struct, in which padding counts from 1.
ops::Pool media_pipe_pool(const Lowering& op) {
  std::array<int32_t, 6> fields{};
  require(op.custom_options().size() >= sizeof fields, "its options are cut short");
  std::memcpy(fields.data(), op.custom_options().data(), sizeof fields);
  const auto [padding, stride_w, stride_h, width, height, activation] = fields;
  require(padding == 1 || padding == 2, "padding {} does not exist", padding);
  require_supported(activation == 0, "a fused activation is not supported");
  require_supported(stride_h == height && stride_w == width,
                    "its strides must be the size of its window");
  const auto kind = padding == 1 ? schema::Padding::SAME : schema::Padding::VALID;
  return {ops::Pool::Kind::max, {height, width}, window_of(kind, stride_h, stride_w)};
}

void pool_with_positions(Lowering& op) {
  require(op.outputs().size() == 2, "it has {} outputs instead of 2", op.outputs().size());
  const ops::Pool pool = media_pipe_pool(op);
  op.add(pool, {op.input(0)}, {op.outputs()[0]});
  op.add(ops::PoolPositions{pool.size, pool.window}, {op.input(0), op.outputs()[0]},
         {op.outputs()[1]});
}

}  // namespace

std::vector<Rule> window_rules() {
  using enum schema::BuiltinOperator;
  return {
      {CONV_3D, conv_3d},
      {CONV_3D_TRANSPOSE, transposed_conv_3d},
      {CUSTOM, pool_with_positions, "MaxPoolingWithArgmax2D"},
      {CUSTOM, [](Lowering& op) { op.emit(ops::Unpool{media_pipe_pool(op).size}); },
       "MaxUnpooling2D"},
  };
}

}  // namespace veery::tflite
