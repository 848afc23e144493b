#include "backends/cpu/routines/recurrent_parts.h"

#include "graph/fail.h"

namespace veery::cpu {
namespace {

constexpr int64_t kBlockRows = 24;

ProductTypes types_of(const Value& weights) {
  static const TensorType kReal{DType::float32};
  return {weights.type.quantized() ? Arithmetic::dynamic : Arithmetic::floating, &kReal,
          &weights.type, &kReal};
}

PointwiseBlock block_of(const RowArgs& rows) {
  return {.rows = rows.rows,
          .columns = rows.columns,
          .a = {rows.input.data, rows.input.stride, false},
          .output = rows.output};
}

}  // namespace

MatrixShape constant_matrix_shape(const Value& weights, const Value* bias) {
  require_supported(weights.constant && (bias == nullptr || bias->constant),
                    "no kernel for weights that are computed as the model runs");
  require_supported(weights.shape.rank() == 2 && weights.shape.element_count() > 0 &&
                        (bias == nullptr || bias->shape == Shape{weights.shape[0]}),
                    "no kernel for weights of shape {}", weights.shape);
  return {.columns = weights.shape[0], .segment_length = weights.shape[1]};
}

RowMatrix::RowMatrix(const KernelTable& kernels, const Value& weights, const Value* bias,
                     const ops::RowQuantizer& quantizer)
    : kernels_(kernels),
      weights_(weights),
      bias_(bias),
      quantizer_(quantizer),
      matrix_(kernels, constant_matrix_shape(weights, bias), types_of(weights)),
      // A row as 16-bit values, then as bytes.
      staged_stride_(round_up(3 * weights.shape[1] + 4, Buffer::kAlignment)) {}

std::byte* RowMatrix::pack(std::byte* memory) {
  matrix_.pack_constant(*weights_.constant, false, bias_, memory);
  memory_ = memory;
  return memory + packed_bytes();
}

size_t RowMatrix::scratch_bytes() const {
  return matrix_.dot() == kFloatDot ? 0 : kBlockRows * staged_stride_;
}

const std::byte* RowMatrix::prepare(const std::byte* row, Storage storage, std::byte* staged,
                                    Affine& affine) const {
  const int64_t depth = matrix_.shape().segment_length;
  float lowest = 0;
  float highest = 0;
  if (!quantizer_.fixed) {
    kernels_.extremes(reinterpret_cast<const float*>(row), depth, &lowest, &highest);
  }
  const ops::DynamicQuantization chosen = quantizer_.choose(lowest, highest);
  affine = {chosen.scale, chosen.zero_point};
  if (storage == kFloat) {
    quantize_rows(kernels_, {{row, 0}, 1, depth, {staged + 2 * depth, 0}}, chosen);
    row = staged + 2 * depth;
  }
  if (matrix_.dot() != kPairDot) return row;
  kernels_.widen({{row, 0}, 1, depth, {staged, 0}});
  return staged;
}

void RowMatrix::multiply(Rows rows, Target output, std::byte* scratch, Source addend,
                         ops::Clamp clamp) const {
  static constexpr std::array<int32_t, kBlockRows + kMostTileRows> kNoRowTerms{};
  static constexpr ptrdiff_t kOneSegment = 0;
  // Only the entries that a block needs are written: a step of one row must cost little.
  std::array<const std::byte*, kBlockRows + kMostTileRows> addresses;
  std::array<Affine, kBlockRows + kMostTileRows> affines;
  const bool integer = matrix_.dot() != kFloatDot;
  GemmArgs args{};
  args.rows = addresses.data();
  args.segments = &kOneSegment;
  args.segment_count = 1;
  args.segment_words = matrix_.segment_words();
  args.prefetch = memory_;
  args.row_terms = integer ? kNoRowTerms.data() : nullptr;
  args.row_quantization = integer ? affines.data() : nullptr;
  args.output_storage = kFloat;
  args.range = {clamp.low, clamp.high, 0};
  for (int64_t first = 0; first < rows.count; first += kBlockRows) {
    args.row_count = std::min(kBlockRows, rows.count - first);
    for (int64_t r = 0; r < args.row_count; ++r) {
      const std::byte* row = rows.source.data + (first + r) * rows.source.stride;
      addresses[r] =
          integer ? prepare(row, rows.storage, scratch + r * staged_stride_, affines[r]) : row;
    }
    std::fill_n(&addresses[args.row_count], kMostTileRows, addresses[0]);
    if (integer) std::fill_n(&affines[args.row_count], kMostTileRows, affines[0]);
    for (const PackedMatrix::Panel& panel : matrix_.panels()) {
      matrix_.describe(panel, memory_, args);
      const int64_t offset = 4 * panel.first_column;
      args.output = {output.data + first * output.stride + offset, output.stride};
      if (addend.data != nullptr) {
        args.residual = {addend.data + first * addend.stride + offset, addend.stride};
      }
      matrix_.gemm().multiply(args);
    }
  }
}

size_t ScratchLayout::add(size_t bytes) {
  const auto padded = round_up(static_cast<int64_t>(bytes + Buffer::kSlack), Buffer::kAlignment);
  return std::exchange(bytes_, bytes_ + padded);
}

void quantize_rows(const KernelTable& kernels, const RowArgs& rows, ops::DynamicQuantization to) {
  kernels.pointwise.quantize[kByte](
      block_of(rows), {.output_multiplier = 1.0F / to.scale, .range = {0, 255, to.zero_point}});
}

void dequantize_rows(const KernelTable& kernels, const RowArgs& rows,
                     ops::DynamicQuantization from) {
  kernels.pointwise.dequantize[kByte](block_of(rows),
                                      {.a = {from.scale, from.zero_point}, .range = kUnbounded});
}

RoutineTraits stateful_traits(std::string name, size_t scratch_bytes) {
  return {.name = std::move(name),
          .scratch_bytes = scratch_bytes,
          .calls_finish = false,
          .strided = false,
          .may_throw = true,
          .keeps_state = true};
}

}  // namespace veery::cpu
