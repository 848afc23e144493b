#include "backends/cpu/routines/product.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/routines/dynamic_range.h"

namespace veery::cpu {
namespace {

constexpr int64_t kFinishBytes = 24 << 10;  // Of output that the first-level cache keeps.

class PixelProduct final : public Product {
 public:
  PixelProduct(const KernelTable& kernels, const Plane& input, ConstantMatrix matrix,
               ops::Clamp clamp, int64_t pixels_per_scale)
      : Product(kernels, matrix.layout, input.pixels, input.channels * matrix.layout.element_size(),
                clamp, pixels_per_scale),
        weights_(matrix.memory),
        widened_offset_(traits.add_scratch(widened_bytes())) {
    const MatrixShape& shape = matrix_.shape();
    for (int64_t group = 0; group < shape.groups; ++group) {
      segments_.push_back(group * shape.depth() * matrix_.element_size());
    }
    traits.name = "gemm";
    traits.block_pixels = block_rows_;
  }

  void run(const Task& task) const override {
    for (Range rest = task.pixels; !rest.empty();) {
      const Range block = first_block(rest);
      list_pixels(task, task.inputs[0].source(block.begin), block.size(),
                  task.scratch + widened_offset_);
      multiply(task, block, segments_.data(), weights_,
               task.resumes || block.begin > task.pixels.begin);
      rest.begin = block.end;
    }
  }

 private:
  std::optional<Range> reads_operand(size_t /*input*/, Range band) const override { return band; }

  const std::byte* weights_;
  size_t widened_offset_;
  std::vector<ptrdiff_t> segments_;
};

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
  traits.add_scratch((block_rows_ + kMostTileRows) * sizeof(std::byte*));
  row_terms_offset_ = traits.add_scratch(block_rows_ * sizeof(int32_t));
  row_scales_offset_ = traits.add_scratch(block_rows_ * sizeof(Affine));
  if (storage_ == kShort) {
    const int64_t parts =
        matrix_.shape().segments * divide_up(matrix_.segment_words(), kSafeWideWords);
    wide_sums_offset_ = traits.add_scratch(parts * kTileRows * matrix_.panels()[0].padded_columns *
                                           sizeof(int32_t));
  }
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
  kernels_.list_rows(first, count, row_table(task));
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

  for (const PackedMatrix::Panel& panel : matrix_.panels_in(task.columns)) {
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
  return add_product(
      lowering,
      std::make_unique<PixelProduct>(lowering.kernels(), plane, matrix, clamp, pixels_per_scale),
      matrix.layout, input, pixels_per_scale, plane.pixels);
}

PlaneId add_product(Lowering& lowering, std::unique_ptr<Routine> routine,
                    const PackedMatrix& matrix, PlaneId input, int64_t pixels_per_scale,
                    int64_t output_pixels) {
  std::vector<PlaneId> inputs{input};
  if (matrix.types().arithmetic == Arithmetic::dynamic) {
    const auto [bytes, scales] = quantize_dynamically(lowering, input, pixels_per_scale);
    inputs = {bytes, scales};
  }
  if (matrix.rounding() != nullptr) {
    const Plane plane = lowering.plane(input);
    const char* name = matrix.dot() == kHalfDot ? "to_float16" : "to_bfloat16";
    inputs = {lowering.add({name, matrix.rounding()}, {input}, {plane.pixels, plane.channels, 2})};
  }
  const auto size = static_cast<int>(size_of(matrix.types().output->dtype));
  return lowering.add(std::move(routine), std::move(inputs),
                      {output_pixels, matrix.shape().columns, size});
}

}  // namespace veery::cpu
