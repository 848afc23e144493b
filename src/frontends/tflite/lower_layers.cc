// Rules for operators that combine many elements: products, pools, resizes and reductions.
#include "frontends/tflite/lowering.h"
#include "frontends/tflite/window.h"
#include "ops/compositions.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/movement.h"
#include "ops/product.h"
#include "ops/reduction.h"
#include "ops/spectral.h"

namespace veery::tflite {
namespace {

using ops::Pool;
using ops::Reduce;

template <class Options>
ops::Window dilated_window_of(const Options& options) {
  return window_of(options.padding(), options.stride_h(), options.stride_w(),
                   options.dilation_h_factor(), options.dilation_w_factor());
}

// Early dynamic-range models hold signed weights in tensors that say uint8.
ValueId weights_of(Lowering& op) {
  const ValueId weights = op.input(1);
  if (op.type(weights).dtype == DType::float16) {
    return op.compute(ops::Unary{}, {weights}, {DType::float32});
  }
  if (op.type(op.input(0)).dtype != DType::float32 || op.type(weights).dtype != DType::uint8) {
    return weights;
  }
  TensorType type{DType::int8, op.type(weights).quantization};
  std::ranges::fill(type.quantization.zero_points, 0);
  return op.compute(ops::Cast{}, {weights}, std::move(type));
}

// As the file has it, and 0 where that shape is not an image's. No option gives the number of
// groups, so this is the one use of such a shape; inference holds every resize to the result.
int64_t declared_channels(const Lowering& op, size_t input) {
  const Shape& shape = op.value(op.input(input)).shape;
  return shape.rank() == 4 ? shape[3] : 0;
}

int whole_ratio(int64_t dividend, int64_t divisor) {
  return divisor > 0 ? static_cast<int>(std::max<int64_t>(dividend / divisor, 1)) : 1;
}

void conv(Lowering& op) {
  const auto& options = op.options<schema::Conv2DOptions>();
  const int groups = whole_ratio(declared_channels(op, 0), declared_channels(op, 1));
  op.emit(ops::Conv{dilated_window_of(options), groups},
          {op.input(0), weights_of(op), op.optional_input(2)}, options.fused_activation_function());
}

void depthwise_conv(Lowering& op) {
  const auto& options = op.options<schema::DepthwiseConv2DOptions>();
  const int64_t channels = declared_channels(op, 0);
  const int groups =
      channels > 0 ? static_cast<int>(channels)
                   : whole_ratio(declared_channels(op, 1), std::max(options.depth_multiplier(), 1));
  const ValueId weights = depthwise_weights(op, op.input(1));
  op.emit(ops::Conv{dilated_window_of(options), groups},
          {op.input(0), weights, op.optional_input(2)}, options.fused_activation_function());
}

void transposed_conv(Lowering& op) {
  const auto& options = op.options<schema::TransposeConvOptions>();
  op.emit(ops::TransposedConv{window_of(options.padding(), options.stride_h(), options.stride_w())},
          {op.input(2), op.input(1), op.optional_input(3), op.input(0)},
          options.fused_activation_function());
}

// MediaPipe's. Its options are the bytes of a C struct, in which padding counts from 1.
void transposed_conv_with_bias(Lowering& op) {
  std::array<int32_t, 3> fields{};
  require(op.custom_options().size() >= sizeof fields, "its options are cut short");
  std::memcpy(fields.data(), op.custom_options().data(), sizeof fields);
  const auto [padding, stride_w, stride_h] = fields;
  require(padding == 1 || padding == 2, "padding {} does not exist", padding);
  const auto kind = padding == 1 ? schema::Padding::SAME : schema::Padding::VALID;
  op.emit(ops::TransposedConv{window_of(kind, stride_h, stride_w)},
          {op.input(0), op.input(1), op.input(2)});
}

// An early layout for Arm: signed values in tiles of 4 rows by 16 columns. The second output is
// only LiteRT's workspace.
void shuffled_fully_connected(Lowering& op) {
  const Value stored = op.value(op.input(1));
  require(stored.constant && stored.type.dtype == DType::uint8 && stored.type.per_tensor() &&
              stored.shape.rank() == 2 && stored.shape[0] % 4 == 0 && stored.shape[1] % 16 == 0 &&
              !op.outputs().empty(),
          "shuffled weights must be a uint8 constant in tiles of 4 by 16, with an output");
  const auto rows = static_cast<int32_t>(stored.shape[0]);
  const auto columns = static_cast<int32_t>(stored.shape[1]);
  const TensorType type{DType::int8, {{stored.type.scale()}, {0}}};
  ValueId weights = op.graph().add_value(type, {rows / 4, columns / 16, 4, 16}, stored.constant);
  weights = op.compute(ops::Transpose{}, {weights, op.integers({0, 2, 1, 3})}, type);
  weights = op.compute(ops::Reshape{}, {weights, op.integers({rows, columns})}, type);
  op.add(ops::MatMul{.transpose_b = true, .rows = ops::MatMul::Rows::flatten},
         {op.input(0), weights, op.optional_input(2)}, {op.outputs()[0]});
}

void fully_connected(Lowering& op) {
  using Rows = ops::MatMul::Rows;
  const auto& options = op.options<schema::FullyConnectedOptions>();
  if (options.weights_format() != schema::FullyConnectedOptionsWeightsFormat::DEFAULT) {
    require_supported(
        options.weights_format() == schema::FullyConnectedOptionsWeightsFormat::SHUFFLED4x16INT8 &&
            options.fused_activation_function() == schema::ActivationFunctionType::NONE &&
            !options.keep_num_dims(),
        "this layout of the weights is not supported with these options");
    return shuffled_fully_connected(op);
  }
  require_supported(count(options.quant_spec()) == 0, "a quantization spec is not supported");
  op.emit(ops::MatMul{.transpose_b = true,
                      .rows = options.keep_num_dims() ? Rows::keep_dims : Rows::flatten},
          {op.input(0), weights_of(op), op.optional_input(2)}, options.fused_activation_function());
}

void batch_matmul(Lowering& op) {
  const auto& options = op.options<schema::BatchMatMulOptions>();
  const ops::MatMul product{options.adj_x(), options.adj_y()};
  if (op.type(op.output()).dtype != DType::int32)
    return op.emit(product, {op.input(0), op.input(1)});
  // The sums of the stored values, whatever their scales.
  const auto stored = [&](ValueId id) {
    return op.compute(ops::Cast{}, {id}, {op.type(id).dtype});
  };
  const Lowering::Inputs factors{stored(op.input(0)), stored(op.input(1))};
  op.emit(ops::Cast{}, {op.compute(product, factors, {DType::int32})});
}

Pool pool_of(Pool::Kind kind, const schema::Pool2DOptions& options) {
  return {kind,
          {options.filter_height(), options.filter_width()},
          window_of(options.padding(), options.stride_h(), options.stride_w())};
}

template <Pool::Kind kKind>
void pool(Lowering& op) {
  const auto& options = op.options<schema::Pool2DOptions>();
  op.emit(pool_of(kKind, options), {op.relabelled(op.input(0), op.output())},
          options.fused_activation_function());
}

void l2_pool(Lowering& op) {
  using Kind = ops::Unary::Kind;
  const auto& options = op.options<schema::Pool2DOptions>();
  const TensorType type{DType::float32};
  const ValueId squares = op.compute(ops::Unary{Kind::square}, {op.input(0)}, type);
  op.emit(ops::Unary{Kind::sqrt},
          {op.compute(pool_of(Pool::Kind::average, options), {squares}, type)},
          options.fused_activation_function());
}

template <bool kBilinear, class Options>
void resize(Lowering& op) {
  const auto& options = op.options<Options>();
  op.emit_moved(ops::Resize{kBilinear, options.align_corners(), options.half_pixel_centers()});
}

template <Reduce::Kind kKind>
void reduce(Lowering& op) {
  using enum Reduce::Kind;
  Reduce::Kind kind = kKind;
  if (op.type(op.input(0)).dtype == DType::boolean) {
    if (kind == sum || kind == max) kind = any;
    if (kind == product || kind == min) kind = all;
  }
  op.emit(Reduce{kind, op.options<schema::ReducerOptions>().keep_dims()});
}

void softmax(Lowering& op) { op.emit(ops::Softmax{op.options<schema::SoftmaxOptions>().beta()}); }

}  // namespace

std::vector<Rule> layer_rules() {
  using enum schema::BuiltinOperator;
  return {
      {BATCH_MATMUL, batch_matmul},
      {CONV_2D, conv},
      {DEPTHWISE_CONV_2D, depthwise_conv},
      {FULLY_CONNECTED, fully_connected},
      {TRANSPOSE_CONV, transposed_conv},
      {CUSTOM, transposed_conv_with_bias, "Convolution2DTransposeBias"},

      {AVERAGE_POOL_2D, pool<Pool::Kind::average>},
      {L2_POOL_2D, l2_pool},
      {MAX_POOL_2D, pool<Pool::Kind::max>},
      {RESIZE_BILINEAR, resize<true, schema::ResizeBilinearOptions>},
      {RESIZE_NEAREST_NEIGHBOR, resize<false, schema::ResizeNearestNeighborOptions>},

      {ARG_MAX, [](Lowering& op) { op.emit(ops::ArgExtreme{.largest = true}); }},
      {ARG_MIN, [](Lowering& op) { op.emit(ops::ArgExtreme{.largest = false}); }},
      {LOG_SOFTMAX, [](Lowering& op) { op.emit(ops::Softmax{.log = true}); }},
      {MEAN, reduce<Reduce::Kind::mean>},
      {REDUCE_ALL, reduce<Reduce::Kind::all>},
      {REDUCE_ANY, reduce<Reduce::Kind::any>},
      {REDUCE_MAX, reduce<Reduce::Kind::max>},
      {REDUCE_MIN, reduce<Reduce::Kind::min>},
      {REDUCE_PROD, reduce<Reduce::Kind::product>},
      {RFFT2D, [](Lowering& op) { op.emit(ops::RealFft2d{}); }},
      {SOFTMAX, softmax},
      {SUM, reduce<Reduce::Kind::sum>},
  };
}

}  // namespace veery::tflite
