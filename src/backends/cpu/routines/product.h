// The routines that multiply by a packed matrix. They differ only in where each row of activations
// comes from: a pixel, a window of an image, or a matrix of a batch.
#pragma once

#include "backends/cpu/routines/image_window.h"
#include "backends/cpu/routines/packed_matrix.h"

namespace veery::cpu {

class Product : public Routine {
 public:
  bool absorb(const PointwiseOp& op) override;
  std::optional<Range> reads(size_t input, Range band) const override;

 protected:
  static constexpr int64_t kTileRows = 24;  // A multiple of every tile's rows.

  // `pixels_per_scale` is for dynamic range, whose scales are the second input.
  Product(const KernelTable& kernels, PackedMatrix matrix, int64_t pixels, int64_t row_bytes,
          ops::Clamp clamp, int64_t pixels_per_scale = 1);

  virtual std::optional<Range> reads_operand(size_t input, Range band) const = 0;

  // The first of the even blocks that `pixels` is computed in.
  Range first_block(Range pixels) const;
  // Where a block's row addresses go, before multiply().
  static const std::byte** row_table(const Task& task) {
    return reinterpret_cast<const std::byte**>(task.scratch);
  }
  // Points the table at consecutive pixels, widening them first if the dot needs that.
  void list_pixels(const Task& task, Source first, int64_t count, std::byte* widened) const;
  size_t widened_bytes() const;
  // `segments` holds each group's.
  void multiply(const Task& task, Range block, const ptrdiff_t* segments, const std::byte* weights,
                bool weights_are_cached) const;

  const KernelTable& kernels_;
  PackedMatrix matrix_;
  int64_t block_rows_;

 private:
  void multiply_wide(const GemmArgs& whole, int64_t padded_columns, std::byte* sums) const;

  OutputRange range_;
  Storage storage_;
  int64_t output_size_;
  int64_t pixels_per_scale_;
  int residual_input_ = -1;
  size_t row_terms_offset_;
  size_t row_scales_offset_;
  size_t wide_sums_offset_ = 0;
};

struct ConstantMatrix {
  const PackedMatrix& layout;
  const std::byte* memory;
};

// Each adds the stages of a product of `input`, dynamic quantization included.
PlaneId add_product(Lowering& lowering, std::unique_ptr<Routine> routine,
                    const PackedMatrix& matrix, PlaneId input, int64_t pixels_per_scale,
                    int64_t output_pixels);
PlaneId add_pixel_product(Lowering& lowering, PlaneId input, ConstantMatrix matrix,
                          ops::Clamp clamp, int64_t pixels_per_scale);
PlaneId add_window_product(Lowering& lowering, PlaneId input, const ImageWindow& window,
                           ConstantMatrix matrix, ops::Clamp clamp);

}  // namespace veery::cpu
