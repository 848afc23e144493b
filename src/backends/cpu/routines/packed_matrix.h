// The weights of a product, laid out as panels of columns for the tier's tiles. A panel starts with
// its columns' initial sums and scales, so that one stream of memory feeds it.
#pragma once

#include <functional>
#include <vector>

#include "backends/cpu/routines/arithmetic.h"

namespace veery::cpu {

struct MatrixShape {
  int64_t columns = 0;  // Of all groups.
  int64_t groups = 1;
  int64_t segments = 1;        // See GemmArgs.
  int64_t segment_length = 0;  // In elements.

  int64_t depth() const { return segments * segment_length; }
};

// How far to prefetch with each step of a tile, so that the next panel arrives as this one ends.
inline ptrdiff_t prefetch_step(int64_t padded_columns, int64_t rows) {
  return std::min<int64_t>(64, divide_up(padded_columns * 4, std::max<int64_t>(1, rows / 6)));
}

class PackedMatrix {
 public:
  struct Panel {
    int64_t group;
    int64_t first_column;
    int64_t columns;
    int64_t padded_columns;
    size_t offset;
    size_t bytes;
  };

  PackedMatrix(const KernelTable& kernels, const MatrixShape& shape, const ProductTypes& types);

  const MatrixShape& shape() const { return shape_; }
  const ProductTypes& types() const { return types_; }
  Dot dot() const { return dot_; }
  const GemmKernels& gemm() const { return kernels_.gemm[dot_]; }
  std::span<const Panel> panels() const { return panels_; }
  std::span<const Panel> panels_in(Range columns) const;  // Those that start there.
  size_t bytes() const { return bytes_; }
  int64_t segment_words() const { return segment_words_; }
  // The size of an activation as the dot reads it.
  int element_size() const { return dot_ == kFloatDot ? 4 : (dot_ == kByteDot ? 1 : 2); }
  bool widens_input() const { return dot_ == kPairDot && types_.arithmetic != Arithmetic::wide; }
  // What rounds floats to the 16 bits that the dot reads, or null.
  PointwiseKernel rounding() const;
  // Not zero if each row's sum must be multiplied by it and added; see GemmKernels::row_sums.
  int32_t row_sum_factor() const { return -weight_zero_point_; }
  const std::byte* ones() const { return ones_.data(); }
  double cycles_per_row() const;

  size_t packing_scratch_bytes() const;
  // `weights` has one row per column of the panel, or one per step of depth if `depth_major`.
  struct Unpacked {
    Source weights;
    bool depth_major;
    Bias bias;
  };
  // `header` is where the panel starts.
  void pack(const Panel& panel, const Unpacked& from, std::byte* header, std::byte* scratch) const;
  void read_panels(const Constant& weights, bool depth_major, const Value* bias,
                   const std::function<void(const Panel&, const Unpacked&)>& use) const;
  void pack_constant(const Constant& weights, bool depth_major, const Value* bias,
                     std::byte* memory) const;

  // Sets the members that say where the panel is.
  void describe(const Panel& panel, const std::byte* memory, GemmArgs& args) const;

 private:
  // Arrays of 32 bits per column: the initial sums, the multipliers, then a float or double bias.
  // A float bias may be followed by the shortfalls.
  int64_t header_arrays() const {
    if (sums_floats()) return 1;
    const bool falls_short =
        types_.arithmetic == Arithmetic::dynamic && gemm().shortfalls != nullptr;
    return static_cast<int64_t>(types_.arithmetic) + (falls_short ? 2 : 1);
  }
  bool sums_floats() const { return dot_ != kByteDot && dot_ != kPairDot; }
  int64_t words() const { return shape_.segments * segment_words_; }
  void transpose_into(std::byte* packed, const Panel& panel, Source columns) const;
  void pack_integer_header(const Panel& panel, const Unpacked& from, std::byte* header) const;

  const KernelTable& kernels_;
  MatrixShape shape_;
  ProductTypes types_;
  Dot dot_;
  int word_bytes_;  // Of one column's weights for a word of activations.
  int64_t segment_words_;
  int32_t weight_zero_point_ = 0;  // After uint8 weights are moved to int8.
  std::vector<Panel> panels_;
  size_t bytes_ = 0;
  std::vector<std::byte> ones_;
};

}  // namespace veery::cpu
