#include "backends/cpu/routines/depthwise.h"

#include <algorithm>
#include <cstring>

namespace veery::cpu {
namespace {

// A byte dot takes int8 weights, so they must fit in that once their zero point is subtracted.
Dot dot_for(const KernelTable& kernels, const ProductTypes& types) {
  if (types.arithmetic == Arithmetic::floating) return kFloatDot;
  const IntegerRange range = range_of(types.weights->dtype);
  const int32_t zero_point = types.weights->zero_point();
  const bool fits = range.lowest - zero_point >= -128 && range.highest - zero_point <= 127;
  return fits ? kernels.best_dot : kPairDot;
}

}  // namespace

class Depthwise final : public Routine {
 public:
  Depthwise(const DepthwiseWeights& weights, const ImageWindow& window, ops::Clamp clamp)
      : weights_(weights),
        window_(window),
        range_(output_range(*weights.types_.output, clamp)),
        padding_(static_cast<uint8_t>(affine_of(*weights.types_.input).zero_point)),
        size_(weights.dot_ == kFloatDot ? 4 : 1) {
    const int64_t vectors = weights.padded_channels_ / weights.kernels_.lanes;
    const double per_vector =
        0.6 * static_cast<double>(weights.groups_ * window.x.taps * (size_ == 1 ? 2 : 1)) + 2;
    traits = {
        .name = "depthwise",
        .cycles = per_vector * static_cast<double>(window.batch * window.output_pixels() * vectors),
        .pixel_granule = window.x.output,
        .column_granule = 64,
        .scratch_bytes = weights.groups_ * weights.rows_per_group_ * sizeof(std::byte*),
        .weight_bytes = weights.bytes()};
    if (size_ == 1) traits.scratch_bytes += window.x.input * window.channels + 2 * Buffer::kSlack;
    traits.strided = size_ != 1;
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override {
    return window_.reads(band);
  }

  bool absorb(const PointwiseOp& op) override {
    return absorb_clamp(range_, op, weights_.kernels_);
  }

  void run(const Task& task) const override {
    const ops::Sweep& y = window_.y;
    const ops::Sweep& x = window_.x;
    const int64_t first = task.columns.begin;
    const int64_t lanes = weights_.kernels_.lanes;
    const int64_t group_bytes = x.taps * lanes * 4;
    const int64_t table_rows = weights_.groups_ * weights_.rows_per_group_;
    auto* const table = reinterpret_cast<const std::byte**>(task.scratch);
    const std::byte* const packed = weights_.memory_ + 8 * weights_.padded_channels_ +
                                    first / lanes * weights_.groups_ * group_bytes;
    DepthwiseArgs args{.rows = table,
                       .groups = weights_.groups_,
                       .pixel_stride = task.inputs[0].stride,
                       .input_width = x.input,
                       .padding = padding_,
                       .taps = x.taps,
                       .stride = x.stride,
                       .dilation = x.dilation,
                       .before = x.before,
                       .weights = packed,
                       .weights_stride = weights_.groups_ * group_bytes,
                       .initial = weights_.memory_ + 4 * first,
                       .multipliers = reinterpret_cast<const float*>(weights_.memory_) +
                                      weights_.padded_channels_ + first,
                       .channels = task.columns.size(),
                       .output_width = x.output,
                       .range = range_};
    std::byte* padding_row = nullptr;

    for (int64_t row = task.pixels.begin / x.output; row < task.pixels.end / x.output; ++row) {
      const int64_t image = row / y.output;
      int64_t listed = 0;
      for (int64_t tap = 0; tap < table_rows; ++tap) {
        // A row past the last tap has zero weights, so any will do.
        const int64_t position = y.position(row - image * y.output, std::min(tap, y.taps - 1));
        if (y.inside(position)) {
          if (size_ == 4 && listed == 0) args.weights = packed + tap * group_bytes;
          table[listed++] =
              task.inputs[0].pixel(window_.row_start(image, position)) + first * size_;
        } else if (size_ == 1) {
          if (padding_row == nullptr) {
            padding_row =
                task.scratch + round_up(table_rows * sizeof(std::byte*), Buffer::kAlignment);
            std::memset(padding_row, padding_, x.input * window_.channels);
          }
          table[listed++] = padding_row;
        }
      }
      if (size_ == 4) args.groups = listed;  // Rows of zeros add nothing.
      args.output = task.output.target(row * x.output, first * size_);
      weights_.kernels_.depthwise[weights_.dot_](args);
      task.finish({row * x.output, (row + 1) * x.output}, task.columns);
    }
  }

 private:
  const DepthwiseWeights& weights_;
  ImageWindow window_;
  OutputRange range_;
  uint8_t padding_;
  int64_t size_;
};

DepthwiseWeights::DepthwiseWeights(const KernelTable& kernels, const Shape& shape,
                                   const ProductTypes& types)
    : kernels_(kernels),
      shape_(shape),
      types_(types),
      dot_(dot_for(kernels, types)),
      rows_per_group_(dot_ == kFloatDot ? 1 : (dot_ == kByteDot ? 3 : 2)),
      groups_(divide_up(shape[1], rows_per_group_)),
      padded_channels_(round_up(shape[0], kernels.lanes)) {}

void DepthwiseWeights::pack(const Constant& weights, const Value* bias, std::byte* memory) {
  memory_ = memory;
  std::memset(memory, 0, bytes());
  if (bias != nullptr) std::memcpy(memory, bias->constant->load()->data(), 4 * shape_[0]);
  const std::shared_ptr<const Buffer> stored = weights.load();
  auto* initial = reinterpret_cast<int32_t*>(memory);
  auto* multipliers = reinterpret_cast<float*>(memory) + padded_channels_;
  auto* words = reinterpret_cast<uint32_t*>(memory) + 2 * padded_channels_;
  const int64_t lanes = kernels_.lanes;
  const int64_t taps = shape_[2];
  const int bits = dot_ == kByteDot ? 8 : 16;
  const bool is_unsigned = types_.weights->dtype == DType::uint8;
  const int32_t zero_point = types_.weights->zero_point();
  const Affine input = affine_of(*types_.input);

  for (int64_t channel = 0, at = 0; channel < shape_[0]; ++channel) {
    uint32_t* lane = words + channel / lanes * groups_ * taps * lanes + channel % lanes;
    int64_t sum = 0;
    for (int64_t row = 0; row < shape_[1]; ++row) {
      uint32_t* group = lane + row / rows_per_group_ * taps * lanes;
      const int64_t shift = row % rows_per_group_ * bits;
      for (int64_t tap = 0; tap < taps; ++tap, ++at) {
        if (dot_ == kFloatDot) {
          group[tap * lanes] = stored->as<uint32_t>()[at];
          continue;
        }
        const int32_t weight =
            (is_unsigned ? int32_t{stored->as<uint8_t>()[at]} : int32_t{stored->as<int8_t>()[at]}) -
            zero_point;
        group[tap * lanes] |= (static_cast<uint32_t>(weight) & ((1U << bits) - 1)) << shift;
        sum += weight;
      }
    }
    if (dot_ == kFloatDot) continue;
    const std::vector<float>& scales = types_.weights->quantization.scales;
    initial[channel] = static_cast<int32_t>(initial[channel] - input.zero_point * sum);
    multipliers[channel] = ops::sum_multiplier(input.scale, scales[channel % std::ssize(scales)],
                                               types_.output->scale());
  }
}

PlaneId DepthwiseWeights::add_to(Lowering& lowering, PlaneId input, const ImageWindow& window,
                                 ops::Clamp clamp) const {
  const Plane plane = lowering.plane(input);
  ImageWindow widened = window;
  widened.channels = shape_[0];
  if (const int64_t multiplier = shape_[0] / window.channels; multiplier > 1) {
    const Move repeat{.axes = {{plane.pixels * plane.channels, 1, multiplier}, {multiplier, 0, 1}}};
    input = lowering.add({repeat}, {input}, {plane.pixels, shape_[0], plane.element_size});
  }
  return lowering.add(std::make_unique<Depthwise>(*this, widened, clamp), {input},
                      {window.batch * window.output_pixels(), shape_[0], plane.element_size});
}

}  // namespace veery::cpu
