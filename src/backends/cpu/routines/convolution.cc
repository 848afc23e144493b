// Chooses how each convolution is computed, and brings its weights into that form.
#include <algorithm>
#include <cstring>

#include "backends/cpu/routines/byte_depthwise.h"
#include "backends/cpu/routines/depthwise.h"
#include "backends/cpu/routines/patches.h"
#include "backends/cpu/routines/product.h"
#include "backends/cpu/routines/winograd.h"
#include "graph/fail.h"
#include "graph/levers.h"
#include "ops/product.h"

namespace veery::cpu {
namespace {

const TensorType kFloatType{};

class Convolution : public CpuNode {
 public:
  bool has_packed(size_t input) const override { return input == 1 || input == 2; }

 protected:
  Convolution(const NodeContext& context, bool dequantizes_weights)
      : context_(context),
        shape_(context.input(1).shape),
        weights_(context.input(1).constant),
        types_(product_types(context, 0)) {
    if (types_.arithmetic != Arithmetic::dynamic || !dequantizes_weights) return;
    weights_ = Constant::computed(
        shape_.element_count() * sizeof(float),
        [&stored = context.input(1)](std::span<std::byte> whole) {
          const auto data = stored.constant->load();
          const std::vector<float> real = real_values({&stored.type, stored.shape, data->data()});
          std::memcpy(whole.data(), real.data(), whole.size());
        });
    types_.arithmetic = Arithmetic::floating;
    types_.weights = &kFloatType;
  }

  const Value* bias() const { return context_.has(2) ? &context_.input(2) : nullptr; }

  // Dynamic range would scale by the image without its border; zero is always in that range too.
  WindowedInput input(Lowering& lowering, const ops::Conv& conv) const {
    return window_over(lowering, context_.node.inputs[0], conv.window, {shape_[1], shape_[2]},
                       [](float fill) { return fill == 0; });
  }

  // Weights of `count` elements: zero, except where `moves` put the node's own.
  std::shared_ptr<const Constant> rearranged_weights(int64_t count,
                                                     const std::vector<Move>& moves) const {
    Buffer result(count * size_of(types_.weights->dtype));
    std::memset(result.data(), types_.weights->zero_point(), result.size());
    const std::shared_ptr<const Buffer> stored = weights_->load();
    apply_moves(moves, std::array{TensorView{types_.weights, {}, stored->data()}},
                std::array{TensorView{types_.weights, {}, result.data()}});
    return Constant::in_memory(std::move(result));
  }

  NodeContext context_;
  Shape shape_;
  std::shared_ptr<const Constant> weights_;
  ProductTypes types_;
};

template <class Weights>
class DepthwiseConvolution final : public Convolution {
 public:
  DepthwiseConvolution(const NodeContext& context, const ops::Conv& conv)
      : Convolution(context, true),
        conv_(conv),
        packed_(context.kernels, shape_, types_, conv.window) {}

  size_t packed_bytes() const override { return packed_.bytes(); }
  void pack(std::byte* memory) override { packed_.pack(*weights_, bias(), memory); }

  void lower(Lowering& lowering) const override {
    WindowedInput from = input(lowering, conv_);
    PlaneId image = lowering.input(from.image);
    const Plane plane = lowering.plane(image);
    if (const int64_t copies = shape_[0] / plane.channels; copies > 1) {
      const Move repeat{.axes = {{plane.pixels * plane.channels, 1, copies}, {copies, 0, 1}}};
      image = lowering.add({repeat}, {image}, {plane.pixels, shape_[0], plane.element_size});
    }
    from.window.channels = shape_[0];
    const ValueId output = context_.node.outputs[0];
    lowering.define(output, lowering.add(packed_.routine(from.window, conv_.clamp), {image},
                                         lowering.plane_for(output)));
  }

 private:
  ops::Conv conv_;
  Weights packed_;
};

class DenseConvolution final : public Convolution {
 public:
  DenseConvolution(const NodeContext& context, const ops::Conv& conv)
      : Convolution(context, conv.groups > 1),
        conv_(conv),
        pixels_(pixels_to_join()),
        matrix_(layout(pixels_)) {
    if (may_use_winograd() && pixels_ == 1) {
      winograd_ = WinogradWeights::choose(context.kernels, matrix_, context.output().shape,
                                          insists_on_winograd());
    }
  }

  size_t packed_bytes() const override { return winograd_ ? winograd_->bytes() : matrix_.bytes(); }

  void pack(std::byte* memory) override {
    if (winograd_) return winograd_->pack(*weights_, bias(), memory);
    matrix_.pack_constant(pixels_ > 1 ? *joined_weights() : *weights_, false, bias(), memory);
    memory_ = memory;
  }

  void lower(Lowering& lowering) const override {
    const WindowedInput from = input(lowering, conv_);
    const PlaneId image = lowering.input(from.image);
    const ValueId output = context_.node.outputs[0];
    if (winograd_)
      return lowering.define(output, winograd_->add_to(lowering, image, from.window, conv_.clamp));
    if (gathers_patches()) {
      const PlaneId patches =
          add_patches(lowering, image, *types_.input, from.window, conv_.groups);
      return lowering.define(
          output, add_pixel_product(lowering, patches, {matrix_, memory_}, conv_.clamp, 1));
    }
    ImageWindow window = from.window;
    window.x.output = divide_up(window.x.output, pixels_);
    window.x.taps = joined_taps(pixels_);
    window.x.stride *= pixels_;
    PlaneId result = add_window_product(lowering, image, window, {matrix_, memory_}, conv_.clamp);
    if (const int64_t row = from.window.x.output * shape_[0]; from.window.x.output % pixels_ != 0) {
      const Move crop{
          .axes = {{window.batch * window.y.output, window.x.output * pixels_ * shape_[0], row},
                   {row, 1, 1}}};
      result = lowering.add({crop}, {result}, lowering.plane_for(output));
    }
    lowering.define(output, result);
  }

 private:
  using Method = ops::Conv::Method;

  // One tap is a plain product already, and dynamic range must see the image, not its patches.
  bool gathers_patches() const {
    return conv_.method == Method::gemm && shape_[1] * shape_[2] > 1 &&
           types_.arithmetic != Arithmetic::dynamic;
  }
  bool insists_on_winograd() const {
    return conv_.method == Method::winograd && types_.arithmetic == Arithmetic::floating &&
           may_use_winograd();
  }
  bool rows_are_runs() const {
    return conv_.groups == 1 && conv_.window[1].dilation == 1 && is_on(Lever::window_runs);
  }
  bool may_use_winograd() const {
    const auto is_dense = [](const ops::WindowAxis& axis) {
      return axis.stride == 1 && axis.dilation == 1;
    };
    const bool is_allowed =
        types_.arithmetic == Arithmetic::floating
            ? is_on(Lever::winograd)
            : types_.arithmetic == Arithmetic::quantized && is_on(Lever::integer_winograd);
    return is_allowed && conv_.groups == 1 && shape_[1] == 3 && shape_[2] == 3 &&
           std::ranges::all_of(conv_.window, is_dense) &&
           (conv_.method == Method::automatic || conv_.method == Method::winograd);
  }
  int64_t joined_taps(int64_t pixels) const {
    return shape_[2] + (pixels - 1) * conv_.window[1].stride;
  }

  // A row of taps is one run of memory, so even three input channels fill the words well.
  PackedMatrix layout(int64_t pixels) const {
    int64_t run = rows_are_runs() ? joined_taps(pixels) : 1;
    if (gathers_patches()) run = shape_[1] * shape_[2];
    return {
        context_.kernels,
        {pixels * shape_[0], conv_.groups, shape_[1] * joined_taps(pixels) / run, run * shape_[3]},
        // Winograd saves more than bfloat16 does.
        may_use_winograd() ? types_ : with_precision(context_, types_, run * shape_[3])};
  }

  // Few output channels leave lanes empty. Neighbouring pixels can fill them, as the channels of
  // one wider window. Its extra taps are zeros, which would spread an infinity as Winograd's sums
  // do.
  int64_t pixels_to_join() const {
    const Shape& hint = context_.output().shape;
    if (!rows_are_runs() || !is_on(Lever::joined_pixels) || hint.rank() != 4 ||
        conv_.window[1].stride >= shape_[2] || gathers_patches() || insists_on_winograd())
      return 1;
    int64_t best = 1;
    double fewest_cycles = 0.8 * layout(1).cycles_per_row() * static_cast<double>(hint[2]);
    for (int64_t pixels = 2; pixels * shape_[0] <= context_.kernels.lanes; ++pixels) {
      const double cycles =
          layout(pixels).cycles_per_row() * static_cast<double>(divide_up(hint[2], pixels));
      if (cycles < fewest_cycles) {
        fewest_cycles = cycles;
        best = pixels;
      }
    }
    return best;
  }

  std::shared_ptr<const Constant> joined_weights() const {
    const int64_t tap = shape_[3];
    const int64_t row = joined_taps(pixels_) * tap;
    const int64_t rows = shape_.product(0, 2);
    return rearranged_weights(pixels_ * rows * row,
                              {{.axes = {{pixels_, 0, rows * row + conv_.window[1].stride * tap},
                                         {rows, shape_[2] * tap, row},
                                         {shape_[2] * tap, 1, 1}}}});
  }

  ops::Conv conv_;
  int64_t pixels_;
  PackedMatrix matrix_;
  std::optional<WinogradWeights> winograd_;
  const std::byte* memory_ = nullptr;
};

// A plain convolution computes a cell of stride by stride output pixels as channels; a copy then
// spreads the cells out and crops them.
class TransposedConvolution final : public Convolution {
 public:
  TransposedConvolution(const NodeContext& context, const ops::TransposedConv& conv)
      : Convolution(context, true),
        conv_(conv),
        strides_{conv.window[0].stride, conv.window[1].stride},
        taps_{divide_up(shape_[1], strides_[0]), divide_up(shape_[2], strides_[1])},
        matrix_(context.kernels,
                {strides_[0] * strides_[1] * shape_[0], 1, taps_[0], taps_[1] * shape_[3]},
                types_) {}

  size_t packed_bytes() const override { return matrix_.bytes(); }

  void pack(std::byte* memory) override {
    const int64_t run = shape_[3];
    const int64_t filter = taps_[0] * taps_[1] * run;
    std::vector<Move> moves;
    for (int64_t y = 0; y < shape_[1]; ++y) {
      for (int64_t x = 0; x < shape_[2]; ++x) {
        const int64_t column = (y % strides_[0] * strides_[1] + x % strides_[1]) * shape_[0];
        const int64_t tap =
            (taps_[0] - 1 - y / strides_[0]) * taps_[1] + taps_[1] - 1 - x / strides_[1];
        moves.push_back({.from_offset = (y * shape_[2] + x) * run,
                         .to_offset = column * filter + tap * run,
                         .axes = {{shape_[0], shape_.product(1, 4), filter}, {run, 1, 1}}});
      }
    }
    matrix_.pack_constant(*rearranged_weights(matrix_.shape().columns * filter, moves), false,
                          bias(), memory);
    memory_ = memory;
  }

  void lower(Lowering& lowering) const override {
    const Node& node = context_.node;
    const Shape input = lowering.shape(node.inputs[0]);
    const Shape output = lowering.shape(node.outputs[0]);
    std::array<ops::Sweep, 2> cells;
    std::array<int64_t, 2> cropped{};
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t before = conv_.window[axis].sweep(output[axis + 1], shape_[axis + 1]).before;
      cropped[axis] = before % strides_[axis];
      cells[axis] = {.input = input[axis + 1],
                     .output = divide_up(cropped[axis] + output[axis + 1], strides_[axis]),
                     .taps = taps_[axis],
                     .before = taps_[axis] - 1 - before / strides_[axis]};
    }
    const PlaneId computed = add_window_product(lowering, lowering.input(node.inputs[0]),
                                                {input[0], input[3], cells[0], cells[1]},
                                                {matrix_, memory_}, conv_.clamp);
    lowering.define(node.outputs[0], lowering.add(spread(cells, cropped, output), {computed},
                                                  lowering.plane_for(node.outputs[0])));
  }

 private:
  // One move for each row of a cell and each run of columns: a cropped first cell, whole ones, and
  // a cropped last one.
  std::vector<Move> spread(const std::array<ops::Sweep, 2>& cells, std::array<int64_t, 2> cropped,
                           const Shape& output) const {
    const int64_t channels = output[3];
    const int64_t cell = matrix_.shape().columns;
    const int64_t cell_row = cells[1].output * cell;
    std::vector<Move> moves;
    for (int64_t y = 0; y < std::min(strides_[0], output[1]); ++y) {
      for (int64_t x = 0, done = 0; x < output[2]; x += done) {
        const int64_t from_y = y + cropped[0];
        const int64_t from_x = x + cropped[1];
        const int64_t width = std::min(strides_[1] - from_x % strides_[1], output[2] - x);
        const int64_t count = width == strides_[1] ? (output[2] - x) / width : 1;
        done = count * width;
        moves.push_back(
            {.from_offset = from_y / strides_[0] * cell_row + from_x / strides_[1] * cell +
                            (from_y % strides_[0] * strides_[1] + from_x % strides_[1]) * channels,
             .to_offset = (y * output[2] + x) * channels,
             .axes = {{output[0], cells[0].output * cell_row, output.product(1, 4)},
                      {divide_up(output[1] - y, strides_[0]), cell_row,
                       strides_[0] * output.product(2, 4)},
                      {count, cell, strides_[1] * channels},
                      {width * channels, 1, 1}}});
      }
    }
    return moves;
  }

  ops::TransposedConv conv_;
  std::array<int64_t, 2> strides_;
  std::array<int64_t, 2> taps_;
  PackedMatrix matrix_;
  const std::byte* memory_ = nullptr;
};

}  // namespace

std::unique_ptr<CpuNode> take_convolution(const NodeContext& context) {
  const auto* conv = context.node.op.as<ops::Conv>();
  const auto* transposed = context.node.op.as<ops::TransposedConv>();
  if (conv == nullptr && transposed == nullptr) return nullptr;
  const Value& weights = context.input(1);
  const Shape& shape = weights.shape;
  require_supported(weights.constant && shape.rank() == 4 && shape.element_count() > 0 &&
                        has_constant_bias(context, shape[0]),
                    "the weights and the bias must be constant");
  if (transposed != nullptr) {
    require_supported(transposed->window[0].stride <= 4 * shape[1] &&
                          transposed->window[1].stride <= 4 * shape[2],
                      "the stride is far larger than the kernel");
    return std::make_unique<TransposedConvolution>(context, *transposed);
  }
  require_supported(shape[0] % conv->groups == 0, "the groups do not divide the channels");
  if (conv->groups > 1 && shape[3] == 1) {
    if (product_types(context, 0).arithmetic == Arithmetic::quantized) {
      return std::make_unique<DepthwiseConvolution<ByteDepthwiseWeights>>(context, *conv);
    }
    return std::make_unique<DepthwiseConvolution<DepthwiseWeights>>(context, *conv);
  }
  return std::make_unique<DenseConvolution>(context, *conv);
}

}  // namespace veery::cpu
