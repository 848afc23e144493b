#include "backends/cpu/routines/winograd.h"

#include <algorithm>
#include <cstring>

namespace veery::cpu {
namespace {

constexpr double kCyclesPerWeightByte = 0.1;  // From memory, which products can overlap.
constexpr double kWorthwhileShare = 0.75;     // Of the direct time; the weights cost memory too.

uint32_t mask_of(int64_t first, int64_t count, int64_t limit) {
  const int64_t begin = std::clamp<int64_t>(-first, 0, count);
  return (1U << std::clamp(limit - first, begin, count)) - (1U << begin);
}

}  // namespace

class Winograd final : public Routine {
 public:
  Winograd(const WinogradWeights& weights, const ImageWindow& window, ops::Clamp clamp)
      : weights_(weights),
        window_(window),
        range_(output_range(*weights.direct_->types().output, clamp)),
        padding_(static_cast<uint8_t>(affine_of(*weights.direct_->types().input).zero_point)),
        side_(weights.form_->tile),
        tiles_across_(divide_up(window.x.output, side_)),
        tiles_down_(divide_up(window.y.output, side_)),
        input_bytes_(4 * round_up(weights.words(), weights.kernels_->lanes)),
        panel_bytes_(4 * weights.direct_->panels()[0].padded_columns) {
    // A block's points stay in the core's cache while all the weights stream past them.
    const auto cache = static_cast<int64_t>(weights.kernels_->machine.cache_bytes);
    const int64_t room =
        static_cast<int64_t>(weights.bytes()) < cache / 4 ? cache / 4 : cache * 2 / 3;
    const int64_t tiles = window.batch * tiles_down_ * tiles_across_;
    block_ = std::min(tiles, std::clamp<int64_t>(
                                 room / (weights.points() * (input_bytes_ + panel_bytes_)) / 24, 1,
                                 2) * 24 +
                                 1);
    // Tiles start at the same pixels in any band, so that results do not depend on the threads.
    const bool even = window.batch == 1 || window.y.output % side_ == 0;
    traits = {.name = side_ == 4 ? "winograd4" : "winograd2",
              .cycles = static_cast<double>(tiles) * weights.cycles_per_tile(),
              .pixel_granule = even ? side_ * window.x.output : window.output_pixels(),
              .column_granule = panel_bytes_ / 4,
              .scratch_bytes = static_cast<size_t>(
                  weights.points() * (point_stride(input_bytes_) + point_stride(panel_bytes_))),
              .weight_bytes = weights.bytes(),
              .multiplies = true};
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override {
    return window_.reads(band);
  }

  bool absorb(const PointwiseOp& op) override {
    return absorb_clamp(range_, op, *weights_.kernels_);
  }

  void run(const Task& task) const override {
    const auto tile_at = [&](int64_t pixel) {
      const int64_t row = pixel / window_.x.output;
      return (row / window_.y.output * tiles_down_ + divide_up(row % window_.y.output, side_)) *
             tiles_across_;
    };
    int64_t finished = task.pixels.begin;
    for (Range rest{tile_at(task.pixels.begin), tile_at(task.pixels.end)}; !rest.empty();) {
      const int64_t even = divide_up(rest.size(), divide_up(rest.size(), block_));
      const int64_t count =
          std::min({rest.size(), block_, even % 24 == 1 ? even : round_up(even, 6)});
      compute(task, {rest.begin, rest.begin + count});
      rest.begin += count;
      const Position next = position_of(rest.begin);
      const int64_t complete = (next.image * window_.y.output + next.y) * window_.x.output;
      if (complete > finished)
        task.finish({std::exchange(finished, complete), complete}, task.columns);
    }
  }

 private:
  struct Position {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  Position position_of(int64_t tile) const {
    const int64_t row = tile / tiles_across_;
    return {row / tiles_down_, row % tiles_down_ * side_, tile % tiles_across_ * side_};
  }

  template <class Visit>
  void for_each_tile(Range tiles, const Visit& visit) const {
    Position at = position_of(tiles.begin);
    for (int64_t index = 0; index < tiles.size(); ++index) {
      visit(index, at);
      if ((at.x += side_) >= window_.x.output) at = position_of(tiles.begin + index + 1);
    }
  }

  // An odd number of cache lines, so that a tile's points do not compete for the same sets.
  int64_t point_stride(int64_t tile_bytes) const { return round_up(block_ * tile_bytes, 128) + 64; }

  void compute(const Task& task, Range tiles) const {
    const ops::Sweep& y = window_.y;
    const ops::Sweep& x = window_.x;
    const Target inputs{task.scratch, point_stride(input_bytes_)};
    const Target products{task.scratch + weights_.points() * inputs.stride,
                          point_stride(panel_bytes_)};
    const View& input = task.inputs[0];
    for_each_tile(tiles, [&](int64_t index, const Position& at) {
      weights_.form_->transform_input(
          {input.pixel(window_.row_start(at.image, at.y - y.before) + at.x - x.before),
           x.input * input.stride,
           input.stride,
           mask_of(at.y - y.before, side_ + 2, y.input),
           mask_of(at.x - x.before, side_ + 2, x.input),
           window_.channels,
           {inputs.data + index * input_bytes_, inputs.stride},
           padding_});
    });
    for (const PackedMatrix::Panel& panel : weights_.direct_->panels_in(task.columns)) {
      const std::byte* header = weights_.memory_ + weights_.panel_offset(panel);
      multiply(inputs, tiles.size(), header + 4 * weights_.header_arrays() * panel.padded_columns,
               panel.padded_columns, products);
      for_each_tile(tiles, [&](int64_t index, const Position& at) {
        weights_.form_->transform_output(
            {task.output.pixel((at.image * y.output + at.y) * x.output + at.x) +
                 (weights_.is_float() ? 4 : 1) * panel.first_column,
             x.output * task.output.stride,
             task.output.stride,
             mask_of(at.y, side_, y.output),
             mask_of(at.x, side_, x.output),
             panel.columns,
             {products.data + index * panel_bytes_, products.stride}},
            header, reinterpret_cast<const float*>(header) + panel.padded_columns, range_);
      });
    }
  }

  // The rows are the same for every point, whose offset is the product's one segment.
  void multiply(Target inputs, int64_t tiles, const std::byte* weights, int64_t columns,
                Target products) const {
    static constexpr std::array<float, 64> kZeros{};
    std::array<const std::byte*, 64> rows{};
    for (int64_t row = 0; row < tiles + kMostTileRows; ++row) {
      rows[row] = inputs.data + std::min(row, tiles - 1) * input_bytes_;
    }
    const int64_t matrix_bytes = weights_.words() * columns * 4;
    ptrdiff_t offset = 0;
    GemmArgs args{.rows = rows.data(),
                  .row_count = tiles,
                  .segments = &offset,
                  .segment_count = 1,
                  .segment_words = weights_.words(),
                  .weights = weights,
                  .columns = columns,
                  .prefetch_step = prefetch_step(columns, tiles),
                  .initial = kZeros.data(),
                  .output = {products.data, panel_bytes_},
                  .output_storage = weights_.is_float() ? kFloat : kShort,
                  .range = kUnbounded};
    for (int64_t point = 0; point < weights_.points(); ++point) {
      args.prefetch = args.weights + matrix_bytes;
      weights_.form_->multiply(args);
      offset += inputs.stride;
      args.weights += matrix_bytes;
      args.output.data += products.stride;
    }
  }

  const WinogradWeights& weights_;
  ImageWindow window_;
  OutputRange range_;
  uint8_t padding_;
  int64_t side_;
  int64_t tiles_across_;
  int64_t tiles_down_;
  int64_t input_bytes_;  // Of one point of one tile, as is the next.
  int64_t panel_bytes_;
  int64_t block_;
};

std::optional<WinogradWeights> WinogradWeights::choose(const KernelTable& kernels,
                                                       const PackedMatrix& direct,
                                                       const Shape& output, bool insist) {
  if (output.rank() != 4) {
    return insist ? std::optional(WinogradWeights(kernels, kernels.winograd[kFloat][0], direct))
                  : std::nullopt;
  }
  const auto time = [](double cycles, size_t bytes) {
    return std::max(cycles, static_cast<double>(bytes) * kCyclesPerWeightByte);
  };
  double best =
      kWorthwhileShare *
      time(static_cast<double>(output.product(0, 3)) * direct.cycles_per_row(), direct.bytes());
  std::optional<WinogradWeights> chosen;
  for (const WinogradKernels& form : kernels.winograd[storage_of(*direct.types().input)]) {
    const WinogradWeights weights(kernels, form, direct);
    if (!weights.is_float() && !weights.is_exact()) continue;
    const int64_t tiles =
        output[0] * divide_up(output[1], form.tile) * divide_up(output[2], form.tile);
    const double cycles =
        time(static_cast<double>(tiles) * weights.cycles_per_tile(), weights.bytes());
    if (cycles < best || (insist && !chosen)) {
      best = cycles;
      chosen = weights;
    }
  }
  return chosen;
}

bool WinogradWeights::is_exact() const {
  const int32_t largest = 128 + std::abs(direct_->row_sum_factor());
  return form_->multiply != nullptr && channels() % 2 == 0 && largest <= form_->largest_weight &&
         9 * channels() * largest <= form_->largest_filter;
}

double WinogradWeights::cycles_per_tile() const {
  const int64_t inputs = divide_up(words(), kernels_->lanes);
  const int64_t outputs = divide_up(direct_->shape().columns, kernels_->lanes);
  return static_cast<double>(points()) *
         ((is_float() ? 0.5 : 0.75) * static_cast<double>(outputs * words()) +
          3.0 * static_cast<double>(inputs + outputs));
}

size_t WinogradWeights::bytes() const {
  const PackedMatrix::Panel& last = direct_->panels().back();
  return panel_offset({.first_column = last.first_column + last.padded_columns});
}

void WinogradWeights::pack(const Constant& weights, const Value* bias, std::byte* memory) {
  memory_ = memory;
  // The integer transform centres the inputs on 128, which moves their zero point.
  ProductTypes types = direct_->types();
  const TensorType centred{DType::uint8,
                           {{types.input->scale()}, {affine_of(*types.input).zero_point - 128}}};
  if (!is_float()) types.input = &centred;
  const PackedMatrix direct(*kernels_, direct_->shape(), types);
  const Buffer plain(direct.panels()[0].bytes);
  const Buffer scratch(direct.packing_scratch_bytes());
  direct.read_panels(weights, false, bias,
                     [&](const PackedMatrix::Panel& panel, const PackedMatrix::Unpacked& from) {
                       direct.pack(panel, from, plain.data(), scratch.data());
                       const int64_t header_bytes = 4 * header_arrays() * panel.padded_columns;
                       std::byte* to = memory + panel_offset(panel);
                       std::memcpy(to, plain.data(), header_bytes);
                       const int64_t count = channels() * panel.padded_columns;
                       form_->transform_weights(
                           {plain.data() + header_bytes, count * (is_float() ? 4 : 1)},
                           -direct.row_sum_factor(), count,
                           {to + header_bytes, words() * panel.padded_columns * 4});
                     });
}

PlaneId WinogradWeights::add_to(Lowering& lowering, PlaneId input, const ImageWindow& window,
                                ops::Clamp clamp) const {
  return lowering.add(
      std::make_unique<Winograd>(*this, window, clamp), {input},
      {window.batch * window.output_pixels(), direct_->shape().columns, is_float() ? 4 : 1});
}

}  // namespace veery::cpu
