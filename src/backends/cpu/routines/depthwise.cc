#include "backends/cpu/routines/depthwise.h"

#include <algorithm>
#include <cstring>

#include "graph/fail.h"
#include "graph/levers.h"

namespace veery::cpu {
namespace {

// A byte dot takes int8 weights, so they must fit in that once their zero point is subtracted.
Dot dot_for(const KernelTable& kernels, const ProductTypes& types) {
  if (types.arithmetic == Arithmetic::floating) return kFloatDot;
  const IntegerRange range = range_of(types.weights->dtype);
  const int32_t zero_point = types.weights->zero_point();
  const bool fits = range.lowest - zero_point >= -128 && range.highest - zero_point <= 127;
  return fits && is_on(Lever::depthwise_dot) && types.arithmetic != Arithmetic::wide
             ? kernels.best_dot
             : kPairDot;
}

}  // namespace

class Depthwise final : public Routine {
 public:
  Depthwise(const DepthwiseWeights& weights, const ImageWindow& window, ops::Clamp clamp)
      : weights_(weights),
        window_(window),
        range_(output_range(*weights.types_.output, clamp)),
        padding_(static_cast<uint8_t>(affine_of(*weights.types_.input).zero_point)),
        size_(static_cast<int64_t>(size_of(weights.types_.input->dtype))),
        padding_row_offset_(
            round_up(weights.groups_ * weights.rows_per_group_ * 8, Buffer::kAlignment)),
        sums_offset_(
            padding_row_offset_ +
            (size_ == 4 ? 0
                        : round_up(window.x.input * window.channels * size_, Buffer::kAlignment))) {
    const int64_t vectors = weights.padded_channels_ / weights.kernels_.lanes;
    const double per_vector =
        0.6 * static_cast<double>(weights.groups_ * weights.shape_[2] * (size_ == 1 ? 2 : 1)) + 2;
    traits = {
        .name = "depthwise",
        .cycles = per_vector * static_cast<double>(window.batch * window.output_pixels() * vectors),
        .pixel_granule = window.x.output,
        .column_granule = 64,
        .scratch_bytes = static_cast<size_t>(
            sums_offset_ + (size_ == 2 ? 4 * window.x.output * weights.padded_channels_ : 0)),
        .weight_bytes = weights.bytes(),
        .multiplies = true,
        .strided = size_ == 4};  // The row of padding has dense pixels.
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
    const int64_t table_rows = round_up(y.taps, weights_.rows_per_group_);
    const int64_t vector_bytes = weights_.groups_ * weights_.shape_[2] * lanes * 4;
    auto* const table = reinterpret_cast<const std::byte**>(task.scratch);
    const std::byte* const packed =
        weights_.memory_ + weights_.header_bytes() + first / lanes * vector_bytes;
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
                       .weights_stride = vector_bytes,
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
        } else if (size_ != 4) {
          if (padding_row == nullptr) {
            padding_row = task.scratch + padding_row_offset_;
            std::memset(padding_row, padding_, x.input * window_.channels * size_);
          }
          table[listed++] = padding_row;
        }
      }
      if (size_ == 4) args.groups = listed;  // Rows of zeros add nothing.
      args.output = task.output.target(row * x.output, first * size_);
      if (size_ == 2) {
        compute_wide(args, first, task.scratch + sums_offset_);
      } else {
        weights_.kernels_.depthwise[weights_.dot_](args);
      }
      task.finish({row * x.output, (row + 1) * x.output}, task.columns);
    }
  }

 private:
  void compute_wide(DepthwiseArgs args, int64_t first_channel, std::byte* sums) const {
    const int64_t padded = weights_.padded_channels_;
    const Target output = std::exchange(args.output, {sums, 4 * padded});
    weights_.kernels_.depthwise_shorts(args);
    const auto* bias = reinterpret_cast<const double*>(weights_.memory_) + padded + first_channel;
    weights_.kernels_.round_wide_sums({{sums, 4 * padded},
                                       1,
                                       0,
                                       args.output_width,
                                       args.channels,
                                       bias,
                                       args.multipliers,
                                       output,
                                       range_});
  }

  const DepthwiseWeights& weights_;
  ImageWindow window_;
  OutputRange range_;
  uint8_t padding_;
  int64_t size_;
  int64_t padding_row_offset_;  // In the scratch memory, after the table of rows.
  int64_t sums_offset_;
};

DepthwiseWeights::DepthwiseWeights(const KernelTable& kernels, const Shape& shape,
                                   const ProductTypes& types)
    : kernels_(kernels),
      shape_(shape),
      types_(types),
      dot_(dot_for(kernels, types)),
      rows_per_group_(dot_ == kFloatDot ? 1 : (dot_ == kByteDot ? 3 : 2)),
      groups_(divide_up(shape[1], rows_per_group_)),
      padded_channels_(round_up(shape[0], kernels.lanes)) {
  require_supported(types.arithmetic != Arithmetic::wide || groups_ * shape[2] <= kSafeWideWords,
                    "no int16 kernel for so large a window");
}

void DepthwiseWeights::pack(const Constant& weights, const Value* bias, std::byte* memory) {
  memory_ = memory;
  std::memset(memory, 0, bytes());
  const LoadedBias biases(bias);
  const std::shared_ptr<const Buffer> stored = weights.load();
  auto* initial = reinterpret_cast<int32_t*>(memory);
  auto* multipliers = reinterpret_cast<float*>(memory) + padded_channels_;
  auto* words = reinterpret_cast<uint32_t*>(memory + header_bytes());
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
    if (types_.arithmetic == Arithmetic::wide) {
      reinterpret_cast<double*>(memory)[padded_channels_ + channel] =
          static_cast<double>(biases[channel]);
    } else {
      initial[channel] =
          static_cast<int32_t>(static_cast<int32_t>(biases[channel]) - input.zero_point * sum);
    }
    if (dot_ != kFloatDot) multipliers[channel] = types_.multiplier(channel);
  }
}

PlaneId DepthwiseWeights::add_to(Lowering& lowering, PlaneId input, const ImageWindow& window,
                                 ops::Clamp clamp) const {
  const Plane plane = lowering.plane(input);
  ImageWindow widened = window;
  widened.channels = shape_[0];
  // A single column of floats is a single row, packed alike, and rows are what tiles run along.
  if (dot_ == kFloatDot && window.x.taps == 1 && window.x.input == 1 && window.x.output == 1 &&
      window.x.before == 0) {
    std::swap(widened.x, widened.y);
  }
  if (const int64_t multiplier = shape_[0] / window.channels; multiplier > 1) {
    const Move repeat{.axes = {{plane.pixels * plane.channels, 1, multiplier}, {multiplier, 0, 1}}};
    input = lowering.add({repeat}, {input}, {plane.pixels, shape_[0], plane.element_size});
  }
  return lowering.add(std::make_unique<Depthwise>(*this, widened, clamp), {input},
                      {window.batch * window.output_pixels(), shape_[0], plane.element_size});
}

}  // namespace veery::cpu
