#include "backends/cpu/routines/depthwise.h"

#include <algorithm>
#include <cstring>

#include "graph/fail.h"

namespace veery::cpu {

class Depthwise final : public Routine {
 public:
  Depthwise(const DepthwiseWeights& weights, const ImageWindow& window, ops::Clamp clamp)
      : weights_(weights),
        window_(window),
        range_(output_range(*weights.types_.output, clamp)),
        size_(weights.is_wide_ ? 2 : 4),
        zeros_offset_(round_up(weights.groups_ * weights.rows_per_group_ * 8, Buffer::kAlignment)),
        sums_offset_(zeros_offset_ +
                     round_up(window.x.input * window.channels * size_, Buffer::kAlignment)) {
    const int64_t vectors = weights.padded_channels_ / weights.kernels_.lanes;
    const double per_vector = 0.6 * static_cast<double>(weights.groups_ * weights.shape_[2]) + 2;
    traits = {
        .name = "depthwise",
        .cycles = per_vector * static_cast<double>(window.batch * window.output_pixels() * vectors),
        .pixel_granule = window.x.output,
        .column_granule = 64,
        .scratch_bytes = static_cast<size_t>(
            weights.is_wide_ ? sums_offset_ + 4 * window.x.output * weights.padded_channels_
                             : zeros_offset_),
        .weight_bytes = weights.bytes(),
        .multiplies = true,
        .strided = !weights.is_wide_};  // The row of zeros has dense pixels.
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
    const bool is_wide = weights_.is_wide_;
    auto* const table = reinterpret_cast<const std::byte**>(task.scratch);
    const std::byte* const packed =
        weights_.memory_ + weights_.header_bytes() + first / lanes * vector_bytes;
    DepthwiseArgs args{.rows = table,
                       .groups = weights_.groups_,
                       .pixel_stride = task.inputs[0].stride,
                       .input_width = x.input,
                       .taps = x.taps,
                       .stride = x.stride,
                       .dilation = x.dilation,
                       .before = x.before,
                       .weights = packed,
                       .weights_stride = vector_bytes,
                       .initial = weights_.memory_ + 4 * first,
                       .channels = task.columns.size(),
                       .output_width = x.output,
                       .range = range_};
    std::byte* zeros = nullptr;

    for (int64_t row = task.pixels.begin / x.output; row < task.pixels.end / x.output; ++row) {
      const int64_t image = row / y.output;
      int64_t listed = 0;
      for (int64_t tap = 0; tap < table_rows; ++tap) {
        // A row past the last tap has zero weights, so any will do.
        const int64_t position = y.position(row - image * y.output, std::min(tap, y.taps - 1));
        if (y.inside(position)) {
          if (!is_wide && listed == 0) args.weights = packed + tap * group_bytes;
          table[listed++] =
              task.inputs[0].pixel(window_.row_start(image, position)) + first * size_;
        } else if (is_wide) {
          if (zeros == nullptr) {
            zeros = task.scratch + zeros_offset_;
            std::memset(zeros, 0, x.input * window_.channels * size_);
          }
          table[listed++] = zeros;
        }
      }
      args.output = task.output.target(row * x.output, first * size_);
      if (is_wide) {
        compute_wide(args, first, task.scratch + sums_offset_);
      } else {
        args.groups = listed;  // Rows of zeros add nothing.
        weights_.kernels_.depthwise(args);
      }
      task.finish({row * x.output, (row + 1) * x.output}, task.columns);
    }
  }

 private:
  void compute_wide(DepthwiseArgs args, int64_t first_channel, std::byte* sums) const {
    const int64_t padded = weights_.padded_channels_;
    const Target output = std::exchange(args.output, {sums, 4 * padded});
    weights_.kernels_.depthwise_shorts(args);
    const int64_t at = padded + first_channel;
    weights_.kernels_.round_wide_sums({{sums, 4 * padded},
                                       1,
                                       0,
                                       args.output_width,
                                       args.channels,
                                       reinterpret_cast<const double*>(weights_.memory_) + at,
                                       reinterpret_cast<const float*>(weights_.memory_) + at,
                                       output,
                                       range_});
  }

  const DepthwiseWeights& weights_;
  ImageWindow window_;
  OutputRange range_;
  int64_t size_;
  int64_t zeros_offset_;  // In the scratch memory, after the table of rows.
  int64_t sums_offset_;
};

DepthwiseWeights::DepthwiseWeights(const KernelTable& kernels, const Shape& shape,
                                   const ProductTypes& types, const ops::Window& /*window*/)
    : kernels_(kernels),
      shape_(shape),
      types_(types),
      is_wide_(types.arithmetic == Arithmetic::wide),
      rows_per_group_(is_wide_ ? 2 : 1),
      groups_(divide_up(shape[1], rows_per_group_)),
      padded_channels_(round_up(shape[0], kernels.lanes)) {
  require_supported(!is_wide_ || groups_ * shape[2] <= kSafeWideWords,
                    "no int16 kernel for so large a window");
}

void DepthwiseWeights::pack(const Constant& weights, const Value* bias, std::byte* memory) {
  memory_ = memory;
  std::memset(memory, 0, bytes());
  const LoadedBias biases(bias);
  const std::shared_ptr<const Buffer> stored = weights.load();
  auto* words = reinterpret_cast<uint32_t*>(memory + header_bytes());
  const int64_t lanes = kernels_.lanes;
  const int64_t taps = shape_[2];
  const WeightSteps steps(*types_.weights);

  for (int64_t channel = 0, at = 0; channel < shape_[0]; ++channel) {
    uint32_t* lane = words + channel / lanes * groups_ * taps * lanes + channel % lanes;
    for (int64_t row = 0; row < shape_[1]; ++row) {
      uint32_t* group = lane + row / rows_per_group_ * taps * lanes;
      for (int64_t tap = 0; tap < taps; ++tap, ++at) {
        if (is_wide_) {
          const auto weight = static_cast<uint16_t>(steps(stored->as<uint8_t>()[at]));
          group[tap * lanes] |= uint32_t{weight} << (row % 2 * 16);
        } else {
          group[tap * lanes] = stored->as<uint32_t>()[at];
        }
      }
    }
    if (is_wide_) {
      reinterpret_cast<float*>(memory)[padded_channels_ + channel] = types_.multiplier(channel);
      reinterpret_cast<double*>(memory)[padded_channels_ + channel] =
          static_cast<double>(biases[channel]);
    } else {
      reinterpret_cast<int32_t*>(memory)[channel] = static_cast<int32_t>(biases[channel]);
    }
  }
}

std::unique_ptr<Routine> DepthwiseWeights::routine(ImageWindow window, ops::Clamp clamp) const {
  // A single column of floats is a single row, packed alike, and rows are what tiles run along.
  if (!is_wide_ && window.x.taps == 1 && window.x.input == 1 && window.x.output == 1 &&
      window.x.before == 0) {
    std::swap(window.x, window.y);
  }
  return std::make_unique<Depthwise>(*this, window, clamp);
}

}  // namespace veery::cpu
