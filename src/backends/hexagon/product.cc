// Convolutions, depthwise or not, and products with a constant matrix.
#include "ops/product.h"

#include "backends/hexagon/numbers.h"
#include "backends/hexagon/routine.h"
#include "graph/fail.h"
#include "ops/broadcast.h"

namespace veery::hexagon {
namespace {

using Form = Packing::Form;

float multiplier_of(const Graph& graph, const Node& node, float weight_scale) {
  return ops::sum_multiplier(graph.values[node.inputs[0]].type.scale(), weight_scale,
                             graph.values[node.outputs[0]].type.scale());
}

// Shapes have not been checked yet, so this also keeps the packing within the weights.
const Shape& checked_weights(const Graph& graph, const Node& node, int rank, int channel_axis) {
  require_activation(graph.values[node.inputs[0]].type);
  require_activation(graph.values[node.outputs[0]].type);
  const Value& weights = graph.values[node.inputs[1]];
  require_supported(weights.constant != nullptr, "no kernel for weights that are not constant");
  require_supported(size_of(weights.type.dtype) == 1, "no kernel for {} weights",
                    weights.type.dtype);
  require_supported(weights.shape.rank() == rank && weights.shape.element_count() > 0,
                    "no kernel for weights of shape {}", weights.shape);
  const auto& [scales, zero_points, axis, block_size] = weights.type.quantization;
  const bool per_channel = axis == channel_axis && std::ssize(scales) == weights.shape[axis];
  require_supported((scales.size() == 1 || per_channel) && zero_points.size() == scales.size(),
                    "the weights must have one scale, or one for each output channel");
  const IntegerRange range = range_of(weights.type.dtype);
  for (size_t i = 0; i < scales.size(); ++i) {
    require_supported(zero_points[i] >= range.lowest && zero_points[i] <= range.highest,
                      "no kernel for a zero point outside {}", weights.type.dtype);
    const float multiplier = multiplier_of(graph, node, scales[i]);
    require_supported(multiplier >= 0 && std::isfinite(multiplier),
                      "no kernel for a weight scale of {}", scales[i]);
  }
  if (const ValueId bias = node.input(2); bias != kNoValue) {
    const DType dtype = graph.values[bias].type.dtype;
    require_supported(dtype == DType::int32, "no kernel for an {} bias", dtype);
  }
  return weights.shape;
}

Ref lanes_of(Lowering& lowering, const Node& node, const Packing& packing, const Weights& weights) {
  const Graph& graph = lowering.plan().graph();
  const ValueId bias = node.input(2);
  const bool computed_bias = bias != kNoValue && !graph.is_constant(bias);
  const auto biases =
      bias == kNoValue || computed_bias ? nullptr : graph.values[bias].constant->load();
  const std::vector<float>& scales = lowering.type(node.inputs[1]).quantization.scales;
  const uint32_t input_zero = zero_of(lowering.type(node.inputs[0]));
  const std::vector<int32_t> channels = packing.lane_channels();
  std::vector<Lanes> vectors(packing.vectors());
  for (size_t at = 0; at < channels.size(); ++at) {
    const int32_t channel = channels[at];
    if (channel < 0) continue;
    Lanes& lanes = vectors[at / kWordLanes];
    const size_t i = at % kWordLanes;
    const Scale scale = scale_of(multiplier_of(graph, node, scales[channel % scales.size()]));
    const uint32_t start = biases ? biases->as<uint32_t>()[channel] : 0;
    lanes.channel[i] = channel;
    lanes.start[i] = static_cast<int32_t>(start - input_zero * weights.sums[channel]);
    lanes.minus_weight_zero[i] = -weights.zero_points[channel];
    lanes.limit[i] = scale.limit;
    lanes.shift[i] = scale.shift;
    lanes.mantissa[i] = scale.mantissa;
  }
  const std::span bytes = std::as_bytes(std::span(vectors));
  const Ref fixed = lowering.table(bytes);
  if (!computed_bias) return fixed;
  const Ref biased = lowering.temporary(std::ssize(bytes));
  lowering.add({.kernel = Kernel::add_bias,
                .input = fixed,
                .second = lowering.input(bias),
                .output = biased},
               AddBias{narrow(packing.vectors())}, static_cast<double>(4 * channels.size()));
  return biased;
}

// Completes the command with the node's weights and output, and adds it.
template <class Arguments>
void add_kernel(Lowering& lowering, const Node& node, const Packing& packing,
                const WeightsPointer& weights, Command command, const Arguments& arguments) {
  command.table = lanes_of(lowering, node, packing, *weights);
  command.second = lowering.place_of(weights);
  command.output = lowering.output(node.outputs[0]);
  const Windows& windows = arguments.windows;
  const int64_t per_window = packing.bytes() / kVectorBytes + 12 * packing.vectors() +
                             packing.groups * (30 + 4 * int64_t{windows.taps.count});
  lowering.add(command, arguments,
               static_cast<double>(per_window) * windows.images * windows.rows * windows.columns);
}

void add_product(Lowering& lowering, const Node& node, const Packing& packing,
                 const WeightsPointer& weights, Ref input, const Windows& windows,
                 int64_t group_inputs, ops::Clamp clamp) {
  Product product{.windows = windows,
                  .run = narrow(packing.depth / windows.taps.count),
                  .groups = narrow(packing.groups),
                  .group_inputs = narrow(group_inputs),
                  .group_outputs = narrow(packing.channels / packing.groups),
                  .rounding = rounding_to(lowering.type(node.outputs[0]), clamp)};
  Command command{.kernel = Kernel::product, .input = input};
  // Scalar loads must be aligned.
  if (windows.taps.count > 1 || group_inputs % Product::kDepthStep != 0) {
    product.patch_stride = narrow(round_up(packing.depth, kVectorBytes) + kVectorBytes);
    command.scratch = lowering.temporary(int64_t{Product::kTilePixels} * product.patch_stride);
  }
  add_kernel(lowering, node, packing, weights, command, product);
}

// The kernels test no bounds, so they read an image that has its padding. For a depthwise
// convolution it also has a channel for each of the output's.
class PaddedImage {
 public:
  PaddedImage(const ops::Conv& conv, const Shape& input, const Shape& filter, Form form)
      : input_(input),
        sweeps_{conv.window[0].sweep(input[1], filter[1]),
                conv.window[1].sweep(input[2], filter[2])},
        shape_{input[0], size_of(sweeps_[0]), size_of(sweeps_[1]),
               form == Form::depthwise ? filter[0] : input[3]} {}

  bool fits() const {
    double bytes = 1;
    for (const int64_t size : shape_) bytes *= static_cast<double>(size);
    return bytes <= kMostBlockBytes;
  }

  Ref make(Lowering& lowering, ValueId value) const {
    if (!fits()) fail(ErrorKind::limit, "its padded input, {}, is too large for the DSP", shape_);
    const Ref input = lowering.input(value);
    if (shape_ == input_) return input;
    const Ref padded = lowering.temporary(shape_.element_count());
    if (shape_.product(0, 3) != input_.product(0, 3)) {
      const auto zero = static_cast<uint8_t>(zero_of(lowering.type(value)));
      add_copy(lowering, {.axes = {{shape_.element_count(), 0, 1}}},
               lowering.list<uint8_t>({zero}).first, padded);
    }
    const ops::Strides from = ops::strides_of(input_);
    const ops::Strides to = ops::strides_of(shape_);
    const int64_t repeats = shape_[3] / input_[3];
    Move move{.to_offset = sweeps_[0].before * to[1] + sweeps_[1].before * to[2],
              .axes = {{repeats, 0, 1}, {input_[3], 1, repeats}}};
    for (const int axis : {0, 1, 2}) move.axes.push_back({input_[axis], from[axis], to[axis]});
    add_copy(lowering, move, input, padded);
    return padded;
  }

  // With `whole_rows`, one tap stands for each row of the window.
  Windows windows(Lowering& lowering, int64_t pixels, bool whole_rows) const {
    const auto& [rows, columns] = sweeps_;
    const ops::Strides strides = ops::strides_of(shape_);
    std::vector<int32_t> taps;
    for (int64_t y = 0; y < rows.taps; ++y) {
      for (int64_t x = 0; x < (whole_rows ? 1 : columns.taps); ++x) {
        taps.push_back(narrow(y * rows.dilation * strides[1] + x * columns.dilation * strides[2]));
      }
    }
    return {narrow(shape_[0]),
            narrow(rows.output),
            narrow(divide_up(columns.output, pixels)),
            narrow(strides[0]),
            narrow(std::min(rows.stride, shape_[1]) * strides[1]),
            narrow(std::min(columns.stride, shape_[2]) * pixels * strides[2]),
            lowering.list(taps)};
  }

 private:
  static int64_t size_of(const ops::Sweep& sweep) {
    return std::max(sweep.before + sweep.input, (sweep.output - 1) * sweep.stride + sweep.extent());
  }

  Shape input_;
  std::array<ops::Sweep, 2> sweeps_;
  Shape shape_;
};

void lower_conv(Lowering& lowering, const Node& node, const Packing& packing,
                const WeightsPointer& weights) {
  const ops::Conv& conv = *node.op.as<ops::Conv>();
  const Shape filter = lowering.shape(node.inputs[1]);
  const PaddedImage image(conv, lowering.shape(node.inputs[0]), filter, packing.form);
  const Ref input = image.make(lowering, node.inputs[0]);
  const bool whole_rows = conv.groups == 1 && conv.window[1].dilation == 1;
  const Windows windows = image.windows(lowering, packing.pixels, whole_rows);
  if (packing.form == Form::product) {
    return add_product(lowering, node, packing, weights, input, windows, filter[3], conv.clamp);
  }
  add_kernel(lowering, node, packing, weights, {.kernel = Kernel::depthwise, .input = input},
             Depthwise{windows, narrow(packing.pixels * packing.channels),
                       narrow(lowering.shape(node.outputs[0]).product(2, 4)),
                       rounding_to(lowering.type(node.outputs[0]), conv.clamp)});
}

void lower_matmul(Lowering& lowering, const Node& node, const Packing& packing,
                  const WeightsPointer& weights) {
  const Windows rows{
      .images = 1,
      .rows = 1,
      .columns = narrow(lowering.shape(node.inputs[0]).element_count() / packing.depth),
      .column_stride = narrow(packing.depth),
      .taps = lowering.list<int32_t>({0})};
  add_product(lowering, node, packing, weights, lowering.input(node.inputs[0]), rows, packing.depth,
              node.op.as<ops::MatMul>()->clamp);
}

Routine with_packing(std::string_view name, const Packing& packing, decltype(&lower_conv) lower) {
  require_supported(packing.bytes() <= kMostTensorBytes,
                    "no kernel for weights that pack into over {} bytes", kMostTensorBytes);
  return {name,
          [=](Lowering& lowering, const Node& node, const WeightsPointer& weights) {
            lower(lowering, node, packing, weights);
          },
          packing};
}

Routine take_conv(const Graph& graph, const Node& node, const ops::Conv& conv) {
  const Shape& filter = checked_weights(graph, node, 4, 0);
  require_supported(filter[0] % conv.groups == 0, "its channels do not divide into its groups");
  Packing packing{Form::product, filter[0], filter.product(1, 4), conv.groups};
  const bool depthwise = conv.groups > 1 && filter[3] == 1;
  if (depthwise) {
    packing.form = Form::depthwise;
    packing.groups = 1;
    if (conv.window[1].stride == 1) packing.pixels = std::max<int64_t>(kVectorBytes / filter[0], 1);
  }
  // A declared size may stand for one that is not known yet, and the window need not fit it.
  if (Shape input = graph.values[node.inputs[0]].shape; input.rank() == 4) {
    for (const int axis : {1, 2}) {
      const int64_t reach = (filter[axis] - 1) * conv.window[axis - 1].dilation;
      input[axis] = std::max(input[axis], reach + 1);
    }
    require_supported(PaddedImage(conv, input, filter, packing.form).fits(),
                      "no kernel for a padded input of over {} bytes", kMostBlockBytes);
  }
  return with_packing(depthwise ? "depthwise" : "conv", packing, lower_conv);
}

Routine take_matmul(const Graph& graph, const Node& node, const ops::MatMul& matmul) {
  const int axis = matmul.transpose_b ? 0 : 1;
  const Shape& matrix = checked_weights(graph, node, 2, axis);
  require_supported(!matmul.transpose_a, "no kernel for a transposed first factor");
  return with_packing("matmul",
                      {Form::product, matrix[axis], matrix[1 - axis], 1, 1, !matmul.transpose_b},
                      lower_matmul);
}

}  // namespace

std::optional<Routine> take_product(const Graph& graph, const Node& node) {
  if (const auto* conv = node.op.as<ops::Conv>()) return take_conv(graph, node, *conv);
  if (const auto* matmul = node.op.as<ops::MatMul>()) return take_matmul(graph, node, *matmul);
  return std::nullopt;
}

}  // namespace veery::hexagon
