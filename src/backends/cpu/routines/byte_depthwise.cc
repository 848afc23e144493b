#include "backends/cpu/routines/byte_depthwise.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "backends/cpu/byte_depthwise_args.h"
#include "graph/levers.h"

namespace veery::cpu {
namespace {

constexpr int64_t kBlockBytes = 16;

// A byte dot takes int8 weights, so they must fit in that once their zero point is subtracted.
Dot dot_for(const KernelTable& kernels, const TensorType& weights) {
  const IntegerRange range = range_of(weights.dtype);
  const int32_t zero_point = weights.zero_point();
  const bool fits = range.lowest - zero_point >= -128 && range.highest - zero_point <= 127;
  const bool has_kernel = kernels.byte_depthwise[kByteDot].convolve != nullptr;
  return fits && has_kernel && is_on(Lever::depthwise_dot) ? kByteDot : kPairDot;
}

}  // namespace

class ByteDepthwise final : public Routine {
 public:
  ByteDepthwise(const ByteDepthwiseWeights& weights, const ImageWindow& window, ops::Clamp clamp)
      : weights_(weights),
        window_(window),
        range_(output_range(*weights.types_.output, clamp)),
        strip_(std::min(
            kStripPixels,
            round_up(divide_up(window.x.output, divide_up(window.x.output, kStripPixels)), 4))),
        planes_offset_(round_up(weights.groups_ * weights.group_rows_ * 8, Buffer::kAlignment)) {
    place_taps();
    const int64_t vectors = divide_up(window.channels, weights.kernels_.lanes);
    const double per_vector = 0.6 * static_cast<double>(taps_.size()) + 3;
    traits = {
        .name = "depthwise",
        .cycles = per_vector * static_cast<double>(window.batch * window.output_pixels() * vectors),
        .pixel_granule = window.x.output,
        .column_granule = 64,
        .scratch_bytes = planes_offset_ +
                         weights.groups_ * run_count_ * 4 * kPlaneVectors * weights.vector_bytes_,
        .weight_bytes = weights.bytes(),
        .multiplies = true};
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override {
    return window_.reads(band);
  }

  void run(const Task& task) const override {
    const ops::Sweep& y = window_.y;
    const int64_t width = window_.x.output;
    const int64_t first = task.columns.begin;
    auto* const rows = reinterpret_cast<const std::byte**>(task.scratch);
    ByteDepthwiseArgs args{
        .rows = rows,
        .groups = weights_.groups_,
        .pixel_stride = task.inputs[0].stride,
        .stride = window_.x.stride,
        .padding = static_cast<uint8_t>(affine_of(*weights_.types_.input).zero_point),
        .run_count = static_cast<int64_t>(run_count_),
        .planes = task.scratch + planes_offset_,
        .taps = taps_.data(),
        .tap_count = std::ssize(taps_),
        .weights = weights_.memory_ + first / weights_.vector_bytes_ * weights_.chunk_bytes(),
        .weight_rows = weights_.output_rows_,
        .channels = task.columns.size(),
        .tail_width = weights_.tail_width(),
        .output_row_stride = width * task.output.stride,
        .range = range_};
    const int64_t end = task.pixels.end / width;
    for (int64_t row = task.pixels.begin / width; row < end; row += args.output_rows) {
      const int64_t image = row / y.output;
      const int64_t top = row - image * y.output;
      args.output_rows = std::min({weights_.output_rows_, end - row, y.output - top});
      const int64_t taps = y.taps + (args.output_rows - 1) * y.stride;
      for (int64_t tap = 0; tap < args.groups * weights_.group_rows_; ++tap) {
        const int64_t position = y.position(top, tap);
        rows[tap] = tap < taps && y.inside(position)
                        ? task.inputs[0].pixel(window_.row_start(image, position)) + first
                        : nullptr;
      }
      args.runs = runs_.data();
      for (int64_t x = 0; x < width; x += strip_, args.runs += run_count_) {
        args.output = task.output.target(row * width + x, first);
        args.pixels = std::min(strip_, width - x);
        weights_.kernels_.byte_depthwise[weights_.dot_].convolve(args);
      }
      task.finish({row * width, (row + args.output_rows) * width}, task.columns);
    }
  }

 private:
  // Taps that are a whole number of strides apart share a run of columns, if they are near enough.
  void place_taps() {
    const ops::Sweep& x = window_.x;
    struct Run {
      int64_t first_tap;
      int64_t extra_columns = 0;
    };
    std::vector<Run> runs;
    std::map<int64_t, size_t> latest_run;  // By the remainder of its columns.
    for (int64_t tap = 0; tap < x.taps; ++tap) {
      size_t& run = latest_run.try_emplace(tap * x.dilation % x.stride, runs.size()).first->second;
      const auto column = [&] { return (tap - runs[run].first_tap) * x.dilation / x.stride; };
      if (run == runs.size() ||
          column() > std::min(kMostRunColumns - strip_, runs[run].extra_columns + x.output)) {
        run = runs.size();
        runs.push_back({tap});
      }
      runs[run].extra_columns = column();
      taps_.push_back({static_cast<int32_t>(run), static_cast<int32_t>(column())});
    }
    run_count_ = runs.size();
    for (int64_t at = x.taps; at < weights_.groups_ * x.taps; ++at) {
      const TapPlace above = taps_[at - x.taps];
      taps_.push_back({above.run + static_cast<int32_t>(run_count_), above.column});
    }
    for (int64_t pixel = 0; pixel < x.output; pixel += strip_) {
      for (const Run& run : runs) {
        const int64_t count = std::min(strip_, x.output - pixel) + run.extra_columns;
        const int64_t start = x.position(pixel, run.first_tap);
        const auto left_of = [&](int64_t edge) {
          return std::min(count, divide_up(std::max<int64_t>(edge - start, 0), x.stride));
        };
        const int64_t before = left_of(0);
        const int64_t inside = left_of(x.input) - before;
        runs_.push_back(
            {before, inside > 0 ? start + before * x.stride : 0, inside, count - before - inside});
      }
    }
  }

  const ByteDepthwiseWeights& weights_;
  ImageWindow window_;
  OutputRange range_;
  int64_t strip_;
  size_t planes_offset_;  // In the scratch memory, after the table of rows.
  std::vector<TapPlace> taps_;
  size_t run_count_ = 0;
  std::vector<ColumnRun> runs_;  // Of each strip.
};

ByteDepthwiseWeights::ByteDepthwiseWeights(const KernelTable& kernels, const Shape& shape,
                                           const ProductTypes& types, const ops::Window& window)
    : kernels_(kernels),
      shape_(shape),
      types_(types),
      vector_bytes_(4 * int64_t{kernels.lanes}),
      dot_(dot_for(kernels, *types.weights)),
      group_rows_(kernels.byte_depthwise[dot_].group_rows),
      groups_(divide_up(shape[1], group_rows_)),
      stride_(window[0].stride),
      output_rows_(window[0].dilation == 1 && shape[1] + stride_ <= groups_ * group_rows_ ? 2 : 1) {
}

int64_t ByteDepthwiseWeights::tail_width() const {
  return std::max<int64_t>(
      kBlockBytes, static_cast<int64_t>(std::bit_ceil<uint64_t>(shape_[0] % vector_bytes_)));
}

void ByteDepthwiseWeights::pack(const Constant& weights, const Value* bias, std::byte* memory) {
  memory_ = memory;
  std::memset(memory, 0, bytes());
  const LoadedBias biases(bias);
  const std::shared_ptr<const Buffer> stored = weights.load();
  const int64_t taps = shape_[2];
  const int64_t tap_bytes = output_rows_ * vector_bytes_ * word_bytes();
  const WeightSteps steps(*types_.weights);
  const int32_t input_zero_point = affine_of(*types_.input).zero_point;
  const auto& input_offsets = kernels_.byte_depthwise[dot_].input_offsets;
  // Where each row's first tap goes for each output row.
  std::vector<int64_t> places;
  for (int64_t i = 0; i < output_rows_ * shape_[1]; ++i) {
    const int64_t output_row = i / shape_[1];
    const int64_t row = i % shape_[1] + output_row * stride_;
    places.push_back((8 + output_row * word_bytes()) * vector_bytes_ +
                     row / group_rows_ * taps * tap_bytes + row % group_rows_ * weight_size());
  }

  for (int64_t first = 0; first < shape_[0]; first += vector_bytes_, memory += chunk_bytes()) {
    const int64_t channels = std::min(vector_bytes_, shape_[0] - first);
    const int64_t width = channels == vector_bytes_ ? vector_bytes_ : tail_width();
    for (int64_t byte = 0; byte < vector_bytes_; ++byte) {
      const int64_t channel = first + (byte & (width - 1));
      if (channel >= shape_[0]) continue;
      const int64_t lane =
          byte % kBlockBytes / 4 * kernels_.lanes + byte / kBlockBytes * 4 + byte % 4;
      int64_t sum = 0;
      for (auto place = places.begin(); place != places.end();) {
        const uint8_t* from = stored->as<uint8_t>() + channel * shape_[1] * taps;
        sum = 0;
        for (int64_t row = 0; row < shape_[1]; ++row, ++place) {
          for (int64_t tap = 0; tap < taps; ++tap) {
            const int32_t weight = steps(*from++);
            std::byte* to = memory + *place + tap * tap_bytes + lane * word_bytes();
            if (dot_ == kByteDot) {
              *to = static_cast<std::byte>(weight);
            } else {
              *reinterpret_cast<int16_t*>(to) = static_cast<int16_t>(weight);
            }
            sum += int64_t{weight} * (input_zero_point - input_offsets[(row * taps + tap) % 2]);
          }
        }
      }
      reinterpret_cast<uint32_t*>(memory)[lane] = static_cast<uint32_t>(biases[channel] - sum);
      reinterpret_cast<float*>(memory)[vector_bytes_ + lane] = types_.multiplier(channel);
    }
  }
}

std::unique_ptr<Routine> ByteDepthwiseWeights::routine(const ImageWindow& window,
                                                       ops::Clamp clamp) const {
  return std::make_unique<ByteDepthwise>(*this, window, clamp);
}

}  // namespace veery::cpu
