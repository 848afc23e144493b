#include "backends/cpu/routines/packed_matrix.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "graph/memory_budget.h"

namespace veery::cpu {
namespace {

Dot dot_for(const KernelTable& kernels, Arithmetic arithmetic) {
  switch (arithmetic) {
    case Arithmetic::floating:
      return kFloatDot;
    case Arithmetic::bfloat16:
      return kBfloatDot;
    case Arithmetic::float16:
      return kHalfDot;
    case Arithmetic::wide:
      return kPairDot;
    default:
      return kernels.best_dot;
  }
}

}  // namespace

PackedMatrix::PackedMatrix(const KernelTable& kernels, const MatrixShape& shape,
                           const ProductTypes& types)
    : kernels_(kernels),
      shape_(shape),
      types_(types),
      dot_(dot_for(kernels, types.arithmetic)),
      word_bytes_(dot_ == kPairDot ? 2 : 4),
      segment_words_(round_up(divide_up(shape.segment_length * element_size(), 4),
                              divide_up(gemm().unit_bytes, 4))) {
  if (!sums_floats()) {
    weight_zero_point_ =
        types.weights->zero_point() - (types.weights->dtype == DType::uint8 ? 128 : 0);
  }
  if (weight_zero_point_ != 0) {
    ones_.assign(shape.segment_length, std::byte{1});
    ones_.resize(round_up(segment_words_, kernels.lanes) * word_bytes_);
  }
  // Panels of even width: five vectors as three and two run faster than as four and one.
  const int64_t columns = shape.columns / shape.groups;
  const int64_t vectors = divide_up(columns, kernels.lanes);
  const int64_t width =
      kernels.lanes * divide_up(vectors, divide_up(vectors, gemm().panel_vectors));
  const int64_t panels = shape.groups * divide_up(columns, width);
  MemoryBudget::require_size(panels * sizeof(Panel));
  panels_.reserve(panels);
  for (int64_t group = 0; group < shape.groups; ++group) {
    for (int64_t first = 0; first < columns; first += width) {
      const int64_t count = std::min(width, columns - first);
      const int64_t padded = round_up(count, kernels.lanes);
      const size_t bytes =
          round_up(padded * (4 * header_arrays() + words() * word_bytes_), Buffer::kAlignment);
      panels_.push_back({group, group * columns + first, count, padded, bytes_, bytes});
      bytes_ += bytes;
    }
  }
}

std::span<const PackedMatrix::Panel> PackedMatrix::panels_in(Range columns) const {
  return {std::ranges::lower_bound(panels_, columns.begin, {}, &Panel::first_column),
          std::ranges::lower_bound(panels_, columns.end, {}, &Panel::first_column)};
}

double PackedMatrix::cycles_per_row() const {
  const int64_t vectors = shape_.groups * divide_up(shape_.columns / shape_.groups, kernels_.lanes);
  return static_cast<double>(vectors) *
         (static_cast<double>(words()) * (dot_ == kPairDot ? 0.75 : 0.5) + 2);
}

PointwiseKernel PackedMatrix::rounding() const {
  if (dot_ == kHalfDot) return kernels_.pointwise.to_float16;
  return dot_ == kBfloatDot ? kernels_.pointwise.to_bfloat16 : nullptr;
}

size_t PackedMatrix::packing_scratch_bytes() const {
  return dot_ == kFloatDot ? 0 : panels_[0].columns * words() * word_bytes_ + Buffer::kSlack;
}

void PackedMatrix::pack(const Panel& panel, const Unpacked& from, std::byte* header,
                        std::byte* scratch) const {
  const int64_t header_bytes = 4 * header_arrays() * panel.padded_columns;
  const Target packed{header + header_bytes, panel.padded_columns * word_bytes_};
  std::memset(header, 0, panel.columns < panel.padded_columns ? panel.bytes : header_bytes);

  if (sums_floats()) {
    for (int64_t i = 0; i < panel.columns && from.bias.data != nullptr; ++i) {
      reinterpret_cast<int32_t*>(header)[i] =
          static_cast<int32_t>(from.bias[panel.first_column + i]);
    }
    if (from.depth_major)
      return kernels_.copy({from.weights, words(), 4 * panel.columns, packed}, 0);
    Source rows = from.weights;
    if (rounding() != nullptr) {
      const Target rounded{scratch, 4 * words()};
      rounding()({panel.columns, shape_.depth(), {rows.data, rows.stride, false}, {}, rounded}, {});
      rows = {rounded.data, rounded.stride};
    }
    return transpose_into(packed.data, panel, rows);
  }

  // First one row per column, of int8, with each segment padded to whole words.
  const uint8_t flip = types_.weights->dtype == DType::uint8 ? 0x80 : 0;
  const int64_t segment_bytes = segment_words_ * word_bytes_;
  const int64_t length = shape_.segment_length;
  Source rows = from.weights;
  if (flip != 0 || from.depth_major || segment_bytes != length) {
    const Target staged{scratch, words() * word_bytes_};
    if (segment_bytes != length) std::memset(scratch, 0, panel.columns * staged.stride);
    if (from.depth_major) {
      kernels_.transpose[0]({rows, length, panel.columns, staged});
      rows = {staged.data, staged.stride};
    }
    for (int64_t s = 0; s < shape_.segments; ++s) {
      kernels_.copy({{rows.data + s * length, rows.stride},
                     panel.columns,
                     length,
                     {staged.data + s * segment_bytes, staged.stride}},
                    flip);
    }
    rows = {staged.data, staged.stride};
  }
  transpose_into(packed.data, panel, rows);
  pack_integer_header(panel, from, header);
}

void PackedMatrix::transpose_into(std::byte* packed, const Panel& panel, Source columns) const {
  const int unit = gemm().unit_bytes;
  kernels_.transpose[std::countr_zero(static_cast<unsigned>(unit))](
      {columns,
       panel.columns,
       words() * word_bytes_ / unit,
       {packed, panel.padded_columns * unit}});
}

// sum (a - za)(w - zw) = sum a w - zw sum a - za sum (w - zw). The last term is known here, up to
// za where that is dynamic.
void PackedMatrix::pack_integer_header(const Panel& panel, const Unpacked& from,
                                       std::byte* header) const {
  auto* initial = reinterpret_cast<int32_t*>(header);
  auto* multipliers = reinterpret_cast<float*>(header) + panel.padded_columns;
  int32_t* biases = initial + 2 * panel.padded_columns;
  const int64_t input_zero_point = affine_of(*types_.input).zero_point;
  const std::byte* packed = header + 4 * header_arrays() * panel.padded_columns;
  const int64_t vectors = panel.padded_columns / kernels_.lanes;
  if (types_.arithmetic != Arithmetic::wide) gemm().column_sums(packed, words(), vectors, initial);
  // They go in the last array, where without dynamic range the multipliers then replace them.
  int32_t* shortfalls = initial + (header_arrays() - 1) * panel.padded_columns;
  if (gemm().shortfalls != nullptr) gemm().shortfalls(packed, words(), vectors, shortfalls);
  for (int64_t i = 0; i < panel.columns; ++i) {
    const int64_t column = panel.first_column + i;
    const int64_t centered = initial[i] - shape_.depth() * weight_zero_point_;
    const int64_t bias = from.bias[column];
    if (types_.arithmetic == Arithmetic::dynamic) {
      initial[i] = static_cast<int32_t>(-centered);
      multipliers[i] = types_.weight_scale(column);
      biases[i] = static_cast<int32_t>(bias);
      continue;
    }
    if (types_.arithmetic == Arithmetic::wide) {
      reinterpret_cast<double*>(biases)[i] = static_cast<double>(bias);
    } else {
      initial[i] = static_cast<int32_t>(static_cast<int32_t>(bias) - input_zero_point * centered +
                                        shortfalls[i]);
    }
    const float multiplier = types_.multiplier(column);
    std::memcpy(multipliers + i, &multiplier, sizeof(multiplier));
  }
}

void PackedMatrix::read_panels(
    const Constant& weights, bool depth_major, const Value* bias,
    const std::function<void(const Panel&, const Unpacked&)>& use) const {
  const int64_t size = sums_floats() ? 4 : 1;
  const LoadedBias biases(bias);
  ConstantReader reader(weights);
  const std::byte* whole = depth_major ? reader.part(0, weights.size()) : nullptr;
  const int64_t stride = (depth_major ? shape_.columns : shape_.depth()) * size;
  for (const Panel& panel : panels_) {
    const std::byte* data = depth_major
                                ? whole + panel.first_column * size
                                : reader.part(panel.first_column * stride, panel.columns * stride);
    use(panel, {{data, stride}, depth_major, biases});
  }
}

void PackedMatrix::pack_constant(const Constant& weights, bool depth_major, const Value* bias,
                                 std::byte* memory) const {
  const Buffer scratch(packing_scratch_bytes());
  read_panels(weights, depth_major, bias, [&](const Panel& panel, const Unpacked& from) {
    pack(panel, from, memory + panel.offset, scratch.data());
  });
}

void PackedMatrix::describe(const Panel& panel, const std::byte* memory, GemmArgs& args) const {
  const auto* header = reinterpret_cast<const float*>(memory + panel.offset);
  args.initial = header;
  args.multipliers = header + panel.padded_columns;
  args.bias = header + 2 * panel.padded_columns;
  args.shortfalls =
      reinterpret_cast<const int32_t*>(header) + (header_arrays() - 1) * panel.padded_columns;
  args.weights =
      reinterpret_cast<const std::byte*>(header + header_arrays() * panel.padded_columns);
  args.columns = panel.columns;
}

}  // namespace veery::cpu
