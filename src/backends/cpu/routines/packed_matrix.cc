#include "backends/cpu/routines/packed_matrix.h"

#include <algorithm>
#include <cstring>

#include "graph/fail.h"

namespace veery::cpu {

Arithmetic arithmetic_of(const NodeContext& context, int channel_axis) {
  const Storage input = storage_of(context.input(0).type);
  const TensorType& weights = context.input(1).type;
  require_supported(input != kShort && input == storage_of(context.output().type),
                    "no kernel from {} to {}", context.input(0).type.dtype,
                    context.output().type.dtype);
  if (context.has(2)) {
    const DType bias = context.input(2).type.dtype;
    require_supported(bias == (input == kFloat ? DType::float32 : DType::int32),
                      "no kernel for a {} bias", bias);
  }
  if (weights.dtype == DType::float32 && input == kFloat) return Arithmetic::floating;
  const Quantization& quantization = weights.quantization;
  require_supported(weights.quantized() && size_of(weights.dtype) == 1, "no kernel for {} weights",
                    weights.dtype);
  require_supported(
      weights.per_tensor() || (quantization.block_size == 0 && quantization.axis == channel_axis),
      "no kernel for weights with scales along their depth");
  const IntegerRange range = range_of(weights.dtype);
  require_supported(std::ranges::count(quantization.zero_points, weights.zero_point()) ==
                            std::ssize(quantization.zero_points) &&
                        weights.zero_point() >= range.lowest &&
                        weights.zero_point() <= range.highest,
                    "no kernel for these zero points of the weights");
  return input == kFloat ? Arithmetic::dynamic : Arithmetic::quantized;
}

bool has_constant_bias(const NodeContext& context, int64_t columns) {
  return !context.has(2) ||
         (context.input(2).constant && context.input(2).shape.element_count() == columns);
}

PackedMatrix::PackedMatrix(const KernelTable& kernels, const MatrixShape& shape,
                           const ProductTypes& types)
    : kernels_(kernels),
      shape_(shape),
      types_(types),
      dot_(types.arithmetic == Arithmetic::floating ? kFloatDot : kernels.best_dot),
      word_bytes_(dot_ == kPairDot ? 2 : 4),
      segment_words_(divide_up(shape.segment_length * element_size(), 4)) {
  if (dot_ != kFloatDot) {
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

double PackedMatrix::cycles_per_row() const {
  const int64_t vectors = shape_.groups * divide_up(shape_.columns / shape_.groups, kernels_.lanes);
  return static_cast<double>(vectors) *
         (static_cast<double>(words()) * (dot_ == kPairDot ? 0.75 : 0.5) + 2);
}

size_t PackedMatrix::packing_scratch_bytes() const {
  return dot_ == kFloatDot ? 0 : panels_[0].columns * words() * word_bytes_ + Buffer::kSlack;
}

void PackedMatrix::pack(const Panel& panel, const Unpacked& from, std::byte* memory,
                        std::byte* scratch) const {
  std::byte* header = memory + panel.offset;
  const int64_t header_bytes = 4 * header_arrays() * panel.padded_columns;
  const Target packed{header + header_bytes, panel.padded_columns * word_bytes_};
  std::memset(header, 0, panel.columns < panel.padded_columns ? panel.bytes : header_bytes);

  if (dot_ == kFloatDot) {
    for (int64_t i = 0; i < panel.columns && from.bias != nullptr; ++i) {
      std::memcpy(header + 4 * i, from.bias + 4 * ((panel.first_column + i) % from.bias_count), 4);
    }
    if (from.depth_major)
      return kernels_.copy({from.weights, words(), 4 * panel.columns, packed}, 0);
    return kernels_.transpose[2]({from.weights, panel.columns, words(), packed});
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
  kernels_.transpose[word_bytes_ / 2]({rows, panel.columns, words(), packed});
  gemm().column_sums(packed.data, words(), panel.padded_columns / kernels_.lanes,
                     reinterpret_cast<int32_t*>(header));
  pack_integer_header(panel, from, header);
}

// sum (a - za)(w - zw) = sum a w - zw sum a - za sum (w - zw). The last term is known here, up to
// za where that is dynamic. On entry the header holds each column's sum of w.
void PackedMatrix::pack_integer_header(const Panel& panel, const Unpacked& from,
                                       std::byte* header) const {
  auto* initial = reinterpret_cast<int32_t*>(header);
  auto* multipliers = reinterpret_cast<float*>(header) + panel.padded_columns;
  const std::vector<float>& scales = types_.weights->quantization.scales;
  const Affine input = affine_of(*types_.input);
  for (int64_t i = 0; i < panel.columns; ++i) {
    const int64_t column = panel.first_column + i;
    const float scale = scales[column % std::ssize(scales)];
    const int64_t centered = initial[i] - shape_.depth() * weight_zero_point_;
    int32_t bias = 0;  // Or a float's bits.
    if (from.bias != nullptr) std::memcpy(&bias, from.bias + 4 * (column % from.bias_count), 4);
    if (types_.arithmetic == Arithmetic::quantized) {
      initial[i] = static_cast<int32_t>(bias - input.zero_point * centered);
      multipliers[i] = ops::sum_multiplier(input.scale, scale, types_.output->scale());
    } else {
      initial[i] = static_cast<int32_t>(-centered);
      multipliers[i] = scale;
      initial[2 * panel.padded_columns + i] = bias;
    }
  }
}

void PackedMatrix::pack_constant(const Constant& weights, bool depth_major, const Value* bias,
                                 std::byte* memory) const {
  const int64_t size = dot_ == kFloatDot ? 4 : 1;
  const std::shared_ptr<const Buffer> biases = bias != nullptr ? bias->constant->load() : nullptr;
  const Buffer scratch(packing_scratch_bytes());
  ConstantReader reader(weights);
  const std::byte* whole = depth_major ? reader.part(0, weights.size()) : nullptr;
  const int64_t stride = (depth_major ? shape_.columns : shape_.depth()) * size;
  for (const Panel& panel : panels_) {
    const std::byte* data = depth_major
                                ? whole + panel.first_column * size
                                : reader.part(panel.first_column * stride, panel.columns * stride);
    pack(panel,
         {{data, stride},
          depth_major,
          biases ? biases->data() : nullptr,
          biases ? bias->shape.element_count() : 0},
         memory, scratch.data());
  }
}

void PackedMatrix::describe(const Panel& panel, const std::byte* memory, GemmArgs& args) const {
  const auto* header = reinterpret_cast<const float*>(memory + panel.offset);
  args.initial = header;
  args.multipliers = header + panel.padded_columns;
  args.bias = header + 2 * panel.padded_columns;
  args.weights =
      reinterpret_cast<const std::byte*>(header + header_arrays() * panel.padded_columns);
  args.columns = panel.columns;
}

}  // namespace veery::cpu
