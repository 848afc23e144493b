#include <algorithm>
#include <cstring>

#include "backends/cpu/routines/product.h"
#include "graph/fail.h"

namespace veery::cpu {
namespace {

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
    staged_offset_ =
        traits.add_scratch(staged.element_count() * matrix_.element_size() + Buffer::kSlack);
    segments_offset_ = traits.add_scratch(shape.groups * shape.segments * sizeof(ptrdiff_t));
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
          const int64_t count = std::min(x.output - at, left);
          kernels_.list_rows({row + at * x.stride * pixel_stride, x.stride * pixel_stride}, count,
                             table);
          table += count;
          left -= count;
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

}  // namespace

PlaneId add_window_product(Lowering& lowering, PlaneId input, const ImageWindow& window,
                           ConstantMatrix matrix, ops::Clamp clamp) {
  const auto is_identity = [](const ops::Sweep& sweep) {
    return sweep.taps == 1 && sweep.stride == 1 && sweep.before == 0 && sweep.input == sweep.output;
  };
  if (is_identity(window.y) && is_identity(window.x)) {
    return add_pixel_product(lowering, input, matrix, clamp, window.input_pixels());
  }
  require_supported(window.input_pixels() > 0, "the image is empty, and only its padding is not");
  return add_product(
      lowering, std::make_unique<WindowProduct>(lowering.kernels(), window, matrix, clamp),
      matrix.layout, input, window.input_pixels(), window.batch * window.output_pixels());
}

}  // namespace veery::cpu
