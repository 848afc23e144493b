#include "backends/cpu/routines/product.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/routines/dynamic_range.h"
#include "graph/fail.h"

namespace veery::cpu {
namespace {

constexpr int64_t kTileRows = 24;           // A multiple of every tile's rows.
constexpr int64_t kFinishBytes = 24 << 10;  // Of output that the first-level cache keeps.

class PixelProduct final : public Product {
 public:
  PixelProduct(const KernelTable& kernels, const Plane& input, ConstantMatrix matrix,
               ops::Clamp clamp, int64_t pixels_per_scale)
      : Product(kernels, matrix.layout, input.pixels, input.channels * matrix.layout.element_size(),
                clamp, pixels_per_scale),
        weights_(matrix.memory),
        widened_offset_(add_scratch(widened_bytes())) {
    const MatrixShape& shape = matrix_.shape();
    for (int64_t group = 0; group < shape.groups; ++group) {
      segments_.push_back(group * shape.depth() * matrix_.element_size());
    }
    traits.name = "gemm";
  }

  void run(const Task& task) const override {
    for (Range rest = task.pixels; !rest.empty();) {
      const Range block = first_block(rest);
      list_pixels(task, task.inputs[0].source(block.begin), block.size(),
                  task.scratch + widened_offset_);
      multiply(task, block, segments_.data(), weights_, block.begin > task.pixels.begin);
      rest.begin = block.end;
    }
  }

 private:
  std::optional<Range> reads_operand(size_t /*input*/, Range band) const override { return band; }

  const std::byte* weights_;
  size_t widened_offset_;
  std::vector<ptrdiff_t> segments_;
};

// Reads each window in place, as one segment per row of taps. Where there is padding, or the dot
// needs wider elements, it first copies the band's rows once: far less than a matrix of windows.
class WindowProduct final : public Product {
 public:
  WindowProduct(const KernelTable& kernels, const ImageWindow& window, ConstantMatrix matrix,
                ops::Clamp clamp)
      : Product(kernels, matrix.layout, window.batch * window.output_pixels(),
                window.channels * matrix.layout.element_size() *
                    std::min(window.y.stride * window.x.stride, window.y.taps * window.x.taps),
                clamp, window.output_pixels()),
        window_(window),
        weights_(matrix.memory),
        pixel_bytes_(window.channels * matrix_.element_size()),
        staged_width_(window.x.position(window.x.output - 1, window.x.taps - 1) + window.x.before +
                      1),
        staged_rows_(std::min(
            window.y.output, divide_up(std::max<int64_t>(block_rows_, 256), window.x.output) + 1)) {
    const MatrixShape& shape = matrix_.shape();
    const Shape staged{(staged_rows_ - 1) * window.y.stride + window.y.extent(), staged_width_,
                       window.channels};
    check_shape(staged);
    staged_offset_ = add_scratch(staged.element_count() * matrix_.element_size() + Buffer::kSlack);
    segments_offset_ = add_scratch(shape.groups * shape.segments * sizeof(ptrdiff_t));
    traits.name = "conv";
  }

  void run(const Task& task) const override {
    const ops::Sweep& y = window_.y;
    const ops::Sweep& x = window_.x;
    const View& input = task.inputs[0];
    const bool spans_pixels = matrix_.shape().segments < y.taps * x.taps;
    const bool staged = window_.reaches_outside() || matrix_.widens_input() ||
                        (spans_pixels && input.stride != pixel_bytes_);
    const ptrdiff_t pixel_stride = staged ? pixel_bytes_ : input.stride;
    const ptrdiff_t row_stride = pixel_stride * (staged ? staged_width_ : x.input);
    const ptrdiff_t* segments = list_segments(task, row_stride, pixel_stride);

    for (Range rest = task.pixels; !rest.empty();) {
      const int64_t image = rest.begin / window_.output_pixels();
      const int64_t first_row = rest.begin / x.output;
      Range chunk{rest.begin, std::min(rest.end, (image + 1) * window_.output_pixels())};
      if (const int64_t most = (first_row + staged_rows_) * x.output; staged && chunk.end > most) {
        chunk.end =
            chunk.begin + std::max(block_rows_, (most - chunk.begin) / kTileRows * kTileRows);
        chunk.end = std::min(chunk.end, most);
      }
      const int64_t top = y.position(first_row % y.output, 0);
      const int64_t bottom = y.position((chunk.end - 1) / x.output % y.output, y.taps - 1);
      const std::byte* corner = staged ? stage(task, image, {top, bottom + 1})
                                       : input.pixel(window_.row_start(image, top) - x.before);
      for (rest.begin = chunk.end; !chunk.empty();) {
        const Range block = first_block(chunk);
        const std::byte* row =
            corner + (block.begin / x.output - first_row) * y.stride * row_stride;
        const std::byte** table = row_table(task);
        for (int64_t at = block.begin % x.output, left = block.size(); left > 0; at = 0) {
          const int64_t end = std::min(x.output, at + left);
          for (left -= end - at; at < end; ++at) *table++ = row + at * x.stride * pixel_stride;
          row += y.stride * row_stride;
        }
        multiply(task, block, segments, weights_, block.begin > task.pixels.begin);
        chunk.begin = block.end;
      }
    }
  }

 private:
  std::optional<Range> reads_operand(size_t /*input*/, Range band) const override {
    return window_.reads(band);
  }

  const ptrdiff_t* list_segments(const Task& task, ptrdiff_t row_stride,
                                 ptrdiff_t pixel_stride) const {
    const MatrixShape& shape = matrix_.shape();
    auto* const segments = reinterpret_cast<ptrdiff_t*>(task.scratch + segments_offset_);
    ptrdiff_t* next = segments;
    const int64_t per_row = shape.segments / window_.y.taps;
    for (int64_t group = 0; group < shape.groups; ++group) {
      for (int64_t row = 0; row < window_.y.taps; ++row) {
        for (int64_t tap = 0; tap < per_row; ++tap) {
          *next++ = row * window_.y.dilation * row_stride +
                    tap * window_.x.dilation * pixel_stride +
                    group * shape.segment_length * matrix_.element_size();
        }
      }
    }
    return segments;
  }

  void fill(std::byte* to, int64_t pixels, int32_t zero_point) const {
    if (pixels == 0) return;
    if (matrix_.dot() == kPairDot) {
      std::fill_n(reinterpret_cast<int16_t*>(to), pixels * window_.channels,
                  static_cast<int16_t>(zero_point));
    } else {
      std::memset(to, zero_point, pixels * pixel_bytes_);
    }
  }

  // Copies the rows with their padding, and returns the first.
  const std::byte* stage(const Task& task, int64_t image, Range rows) const {
    const ops::Sweep& x = window_.x;
    const int32_t zero_point =
        matrix_.types().arithmetic == Arithmetic::dynamic
            ? reinterpret_cast<const Affine*>(task.inputs[1].pixel(image))->zero_point
            : affine_of(*matrix_.types().input).zero_point;
    const int64_t left = std::clamp<int64_t>(x.before, 0, staged_width_);
    const int64_t count = std::clamp(x.input + x.before, left, staged_width_) - left;
    std::byte* const staged = task.scratch + staged_offset_;
    std::byte* to = staged;
    for (int64_t row = rows.begin; row < rows.end; ++row, to += staged_width_ * pixel_bytes_) {
      if (window_.y.taps == 1 && (row - rows.begin) % window_.y.stride != 0) continue;
      if (!window_.y.inside(row)) {
        fill(to, staged_width_, zero_point);
        continue;
      }
      fill(to, left, zero_point);
      fill(to + (left + count) * pixel_bytes_, staged_width_ - left - count, zero_point);
      const Source from = task.inputs[0].source(window_.row_start(image, row) + left - x.before);
      const Target inside{to + left * pixel_bytes_, pixel_bytes_};
      if (matrix_.widens_input()) {
        kernels_.widen({from, count, window_.channels, inside});
      } else {
        kernels_.copy({from, count, pixel_bytes_, inside}, 0);
      }
    }
    return staged;
  }

  ImageWindow window_;
  const std::byte* weights_;
  int64_t pixel_bytes_;
  int64_t staged_width_;
  int64_t staged_rows_;  // Of output, that one copy serves.
  size_t staged_offset_;
  size_t segments_offset_;
};

std::vector<PlaneId> operands(Lowering& lowering, PlaneId input, const PackedMatrix& matrix,
                              int64_t pixels_per_scale) {
  if (matrix.types().arithmetic != Arithmetic::dynamic) return {input};
  const auto [bytes, scales] = quantize_dynamically(lowering, input, pixels_per_scale);
  return {bytes, scales};
}

Plane output_plane(int64_t pixels, const PackedMatrix& matrix) {
  return {pixels, matrix.shape().columns, static_cast<int>(size_of(matrix.types().output->dtype))};
}

}  // namespace

Product::Product(const KernelTable& kernels, PackedMatrix matrix, int64_t pixels, int64_t row_bytes,
                 ops::Clamp clamp, int64_t pixels_per_scale)
    : kernels_(kernels),
      matrix_(std::move(matrix)),
      range_(output_range(*matrix_.types().output, clamp)),
      storage_(storage_of(*matrix_.types().output)),
      output_size_(static_cast<int64_t>(size_of(matrix_.types().output->dtype))),
      pixels_per_scale_(pixels_per_scale) {
  // Weights that stay in the core's cache can meet small blocks, whose rows and results stay in the
  // first level. Larger ones are fetched again for each block, so blocks are as large as fit.
  const auto cache = static_cast<int64_t>(kernels.machine.cache_bytes);
  const int64_t rows = static_cast<int64_t>(matrix_.bytes()) <= cache / 3
                           ? kFinishBytes / (row_bytes + matrix_.shape().columns * output_size_)
                           : cache / 3 / row_bytes;
  block_rows_ = std::min(pixels, std::clamp<int64_t>(rows / kTileRows, 2, 40) * kTileRows);
  traits.cycles = static_cast<double>(pixels) * matrix_.cycles_per_row();
  traits.weight_bytes = matrix_.bytes();
  traits.multiplies = true;
  traits.column_granule = matrix_.shape().groups == 1 ? matrix_.panels()[0].padded_columns : 0;
  add_scratch((block_rows_ + kMostTileRows) * sizeof(std::byte*));
  row_terms_offset_ = add_scratch(block_rows_ * sizeof(int32_t));
  row_scales_offset_ = add_scratch(block_rows_ * sizeof(Affine));
  if (storage_ == kShort) {
    const int64_t parts =
        matrix_.shape().segments * divide_up(matrix_.segment_words(), kSafeWideWords);
    wide_sums_offset_ =
        add_scratch(parts * kTileRows * matrix_.panels()[0].padded_columns * sizeof(int32_t));
  }
}

size_t Product::add_scratch(size_t bytes) {
  return std::exchange(
      traits.scratch_bytes,
      traits.scratch_bytes + round_up(static_cast<int64_t>(bytes), Buffer::kAlignment));
}

bool Product::absorb(const PointwiseOp& op) {
  if (output_size_ != sizeof(float) || !is_unbounded(range_)) return false;
  if (op.kernel == kernels_.pointwise.add && residual_input_ < 0 && op.a.is_full() &&
      op.b->is_full() && op.a.input != op.b->input) {
    residual_input_ = std::max(op.a.input, op.b->input);
    range_ = op.params.range;
    traits.name += "+add";
    return true;
  }
  return absorb_clamp(range_, op, kernels_);
}

std::optional<Range> Product::reads(size_t input, Range band) const {
  if (static_cast<int>(input) == residual_input_) return band;
  if (input == 1 && matrix_.types().arithmetic == Arithmetic::dynamic) {
    return Range{band.begin / pixels_per_scale_, divide_up(band.end, pixels_per_scale_)};
  }
  return reads_operand(input, band);
}

Range Product::first_block(Range pixels) const {
  if (pixels.size() <= block_rows_) return pixels;
  const int64_t even = divide_up(pixels.size(), divide_up(pixels.size(), block_rows_));
  return {pixels.begin, pixels.begin + std::min(block_rows_, round_up(even, kTileRows))};
}

size_t Product::widened_bytes() const {
  const MatrixShape& shape = matrix_.shape();
  return matrix_.widens_input() ? 2 * block_rows_ * shape.groups * shape.depth() + Buffer::kSlack
                                : 0;
}

void Product::list_pixels(const Task& task, Source first, int64_t count, std::byte* widened) const {
  if (matrix_.widens_input()) {
    const int64_t channels = matrix_.shape().groups * matrix_.shape().depth();
    kernels_.widen({first, count, channels, {widened, 2 * channels}});
    first = {widened, 2 * channels};
  }
  const std::byte** table = row_table(task);
  for (int64_t row = 0; row < count; ++row) table[row] = first.data + row * first.stride;
}

void Product::multiply(const Task& task, Range block, const ptrdiff_t* segments,
                       const std::byte* weights, bool weights_are_cached) const {
  const MatrixShape& shape = matrix_.shape();
  GemmArgs args{.rows = row_table(task),
                .row_count = block.size(),
                .segment_count = shape.segments,
                .segment_words = matrix_.segment_words(),
                .output_storage = storage_,
                .range = range_};
  std::fill_n(row_table(task) + block.size(), kMostTileRows, row_table(task)[block.size() - 1]);
  auto* const terms = reinterpret_cast<int32_t*>(task.scratch + row_terms_offset_);
  if (matrix_.types().arithmetic == Arithmetic::dynamic) {
    args.row_terms = terms;
    std::fill_n(terms, block.size(), 0);
    auto* scales = reinterpret_cast<Affine*>(task.scratch + row_scales_offset_);
    for (int64_t row = 0; row < block.size(); ++row) {
      std::memcpy(scales + row, task.inputs[1].pixel((block.begin + row) / pixels_per_scale_),
                  sizeof(Affine));
    }
    args.row_quantization = scales;
  }
  // While one panel is in use, the next is fetched, a little with each step of each tile.
  const bool prefetches = !weights_are_cached || matrix_.bytes() > kernels_.machine.cache_bytes / 3;
  const bool finish_each_panel = block.size() * task.columns.size() * output_size_ > kFinishBytes;

  for (const PackedMatrix::Panel& panel : matrix_.panels()) {
    if (panel.first_column < task.columns.begin || panel.first_column >= task.columns.end) continue;
    const ptrdiff_t* group_segments = segments + panel.group * shape.segments;
    if (std::exchange(args.segments, group_segments) != group_segments &&
        matrix_.row_sum_factor() != 0) {
      matrix_.gemm().row_sums(args, matrix_.ones(), matrix_.row_sum_factor(), terms);
      args.row_terms = terms;
    }
    matrix_.describe(panel, weights, args);
    args.prefetch = prefetches ? weights + panel.offset + panel.bytes : task.scratch;
    args.prefetch_step = prefetches ? prefetch_step(panel.padded_columns, block.size()) : 0;
    args.output = task.output.target(block.begin, panel.first_column * output_size_);
    if (residual_input_ >= 0) {
      args.residual =
          task.inputs[residual_input_].source(block.begin, panel.first_column * output_size_);
    }
    if (storage_ == kShort) {
      multiply_wide(args, panel.padded_columns, task.scratch + wide_sums_offset_);
    } else {
      matrix_.gemm().multiply(args);
    }
    if (finish_each_panel)
      task.finish(block, {panel.first_column, panel.first_column + panel.columns});
  }
  if (!finish_each_panel) task.finish(block, task.columns);
}

// Sums the depth in parts that cannot overflow: several whole segments, or a piece of a long one.
void Product::multiply_wide(const GemmArgs& whole, int64_t padded_columns, std::byte* sums) const {
  const int64_t words = whole.segment_words;
  const int64_t segments = std::max<int64_t>(1, kSafeWideWords / words);
  const ptrdiff_t stride = padded_columns * int64_t{sizeof(int32_t)};
  for (int64_t row = 0; row < whole.row_count; row += kTileRows) {
    GemmArgs args = whole;
    args.rows += row;
    args.row_count = std::min(kTileRows, whole.row_count - row);
    int64_t parts = 0;
    for (int64_t segment = 0; segment < whole.segment_count; segment += segments) {
      for (int64_t word = 0; word < words; word += kSafeWideWords) {
        const ptrdiff_t piece = whole.segments[segment] + 4 * word;
        args.segments = word > 0 ? &piece : whole.segments + segment;
        args.segment_count = std::min(segments, whole.segment_count - segment);
        args.segment_words = std::min(kSafeWideWords, words - word);
        args.weights = whole.weights + (segment * words + word) * padded_columns * 2;
        args.output = {sums + parts++ * kTileRows * stride, stride};
        matrix_.gemm().multiply(args);
      }
    }
    kernels_.round_wide_sums({{sums, stride},
                              parts,
                              kTileRows * stride,
                              args.row_count,
                              whole.columns,
                              reinterpret_cast<const double*>(whole.bias),
                              whole.multipliers,
                              {whole.output.data + row * whole.output.stride, whole.output.stride},
                              range_});
  }
}

PlaneId add_pixel_product(Lowering& lowering, PlaneId input, ConstantMatrix matrix,
                          ops::Clamp clamp, int64_t pixels_per_scale) {
  const Plane plane = lowering.plane(input);
  return lowering.add(
      std::make_unique<PixelProduct>(lowering.kernels(), plane, matrix, clamp, pixels_per_scale),
      operands(lowering, input, matrix.layout, pixels_per_scale),
      output_plane(plane.pixels, matrix.layout));
}

PlaneId add_window_product(Lowering& lowering, PlaneId input, const ImageWindow& window,
                           ConstantMatrix matrix, ops::Clamp clamp) {
  const auto is_identity = [](const ops::Sweep& sweep) {
    return sweep.taps == 1 && sweep.stride == 1 && sweep.before == 0 && sweep.input == sweep.output;
  };
  if (is_identity(window.y) && is_identity(window.x)) {
    return add_pixel_product(lowering, input, matrix, clamp, window.input_pixels());
  }
  require_supported(window.input_pixels() > 0, "the image is empty, and only its padding is not");
  return lowering.add(std::make_unique<WindowProduct>(lowering.kernels(), window, matrix, clamp),
                      operands(lowering, input, matrix.layout, window.input_pixels()),
                      output_plane(window.batch * window.output_pixels(), matrix.layout));
}

}  // namespace veery::cpu
