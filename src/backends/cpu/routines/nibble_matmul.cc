// Dynamic-range products whose weights stay in 4 bits, with a scale per column or per block of it.
#include <algorithm>
#include <cstring>

#include "backends/cpu/routines/arithmetic.h"
#include "backends/cpu/routines/dynamic_range.h"
#include "graph/levers.h"
#include "ops/product.h"

namespace veery::cpu {
namespace {

constexpr int64_t kBlockRows = 24;
constexpr int64_t kLongestBlock = 1 << 15;  // Keeps its sums within 32 bits.
// With more rows, per-column weights run faster as bytes, for all that they are twice the size.
constexpr int64_t kFewRows = 8;

// The layout is that of NibbleArgs.
struct NibbleMatrix {
  const KernelTable& kernels;
  int64_t columns;
  int64_t depth;
  int64_t block;
  const std::byte* memory = nullptr;

  int64_t word_length() const { return kernels.best_dot == kByteDot ? 4 : 2; }
  int64_t panel_bytes() const {
    return kernels.nibble_columns * (8 + depth / block * 4 + depth / 2);
  }
  int64_t bytes() const { return divide_up(columns, kernels.nibble_columns) * panel_bytes(); }
};

class NibbleProduct final : public Routine {
 public:
  NibbleProduct(const NibbleMatrix& matrix, int64_t rows, ops::Clamp clamp)
      : matrix_(matrix), range_(output_range({}, clamp)) {
    const int64_t words =
        divide_up(matrix.columns, matrix.kernels.lanes) * matrix.depth / matrix.word_length();
    traits = {.name = "gemm_4bit",
              .cycles = 0.9 * static_cast<double>(rows * words),
              .column_granule = matrix.kernels.nibble_columns,
              .scratch_bytes = widens() ? static_cast<size_t>(2 * kBlockRows * matrix.depth) : 0,
              .weight_bytes = static_cast<size_t>(matrix.bytes()),
              .multiplies = true,
              .strided = false};
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override { return band; }

  void run(const Task& task) const override {
    const KernelTable& kernels = matrix_.kernels;
    for (int64_t row = task.pixels.begin; row < task.pixels.end; row += kBlockRows) {
      const int64_t rows = std::min(kBlockRows, task.pixels.end - row);
      Source input = task.inputs[0].source(row);
      if (widens()) {
        kernels.widen({input, rows, matrix_.depth, {task.scratch, 2 * matrix_.depth}});
        input = {task.scratch, 2 * matrix_.depth};
      }
      for (int64_t column = task.columns.begin; column < task.columns.end;
           column += kernels.nibble_columns) {
        kernels.multiply_nibbles(
            {input, rows, reinterpret_cast<const Affine*>(task.inputs[1].pixel(row)),
             matrix_.memory + column / kernels.nibble_columns * matrix_.panel_bytes(),
             matrix_.depth / matrix_.block, matrix_.block / matrix_.word_length(),
             task.columns.end - column, task.output.target(row, 4 * column), range_});
      }
      task.finish({row, row + rows}, task.columns);
    }
  }

 private:
  bool widens() const { return matrix_.kernels.best_dot == kPairDot; }

  const NibbleMatrix& matrix_;
  OutputRange range_;
};

class NibbleMatMul final : public CpuNode {
 public:
  NibbleMatMul(const NodeContext& context, const NibbleMatrix& matrix, ops::Clamp clamp)
      : context_(context), matrix_(matrix), clamp_(clamp) {}

  size_t packed_bytes() const override { return matrix_.bytes(); }
  bool has_packed(size_t input) const override { return input > 0; }

  bool can_adopt() const override { return true; }
  void adopt(const std::byte* memory) override { matrix_.memory = memory; }
  void pack(std::byte* memory) override {
    matrix_.memory = memory;
    const LoadedBias bias(context_.has(2) ? &context_.input(2) : nullptr);
    ConstantReader reader(*context_.input(1).constant);
    const int64_t width = matrix_.kernels.nibble_columns;
    for (int64_t first = 0; first < matrix_.columns;
         first += width, memory += matrix_.panel_bytes()) {
      const int64_t count = std::min(width, matrix_.columns - first);
      if (count < width) std::memset(memory, 0, matrix_.panel_bytes());
      const std::byte* weights = reader.part(first * matrix_.depth, count * matrix_.depth);
      for (int64_t lane = 0; lane < count; ++lane, weights += matrix_.depth) {
        reinterpret_cast<int32_t*>(memory)[lane] = static_cast<int32_t>(bias[first + lane]);
        if (matrix_.word_length() == 4) {
          pack_column<uint32_t>(weights, first + lane, lane, memory);
        } else {
          pack_column<uint16_t>(weights, first + lane, lane, memory);
        }
      }
    }
  }

  void lower(Lowering& lowering) const override {
    const PlaneId rows =
        lowering.with_channels(lowering.input(context_.node.inputs[0]), matrix_.depth);
    const int64_t count = lowering.plane(rows).pixels;
    const auto [bytes, scales] = quantize_dynamically(lowering, rows, 1);
    lowering.define(context_.node.outputs[0],
                    lowering.add(std::make_unique<NibbleProduct>(matrix_, count, clamp_),
                                 {bytes, scales}, {count, matrix_.columns, sizeof(float)}));
  }

 private:
  // Works on all the bytes of a Word at once.
  template <class Word>
  void pack_column(const std::byte* weights, int64_t column, int64_t lane, std::byte* panel) const {
    constexpr uint32_t kOnes = static_cast<Word>(0x01010101U);
    const std::vector<float>& scales = context_.input(1).type.quantization.scales;
    const int64_t width = matrix_.kernels.nibble_columns;
    const int64_t blocks = matrix_.depth / matrix_.block;
    std::byte* to = panel + 8 * width;
    double total = 0;
    for (int64_t block = 0; block < blocks; ++block) {
      const float scale = scales[scales.size() == 1 ? 0 : column * blocks + block];
      reinterpret_cast<float*>(to)[lane] = scale / 16;
      to += 4 * width;
      int64_t sum = -8 * matrix_.block;
      for (int64_t at = 0; at < matrix_.block; at += 2 * sizeof(Word)) {
        std::array<Word, 2> pair{};
        std::memcpy(pair.data(), weights + block * matrix_.block + at, sizeof(pair));
        const uint32_t low = pair[0] & (15 * kOnes);
        const uint32_t high = pair[1] & (15 * kOnes);
        reinterpret_cast<Word*>(to)[lane] = static_cast<Word>(low | (high << 4));
        to += sizeof(Word) * width;
        // With their sign bits flipped they are 8 more than the weights, and a multiply adds them.
        sum += (((low ^ (8 * kOnes)) + (high ^ (8 * kOnes))) * 0x01010101U) >> 24;
      }
      total += static_cast<double>(scale) * static_cast<double>(sum);
    }
    reinterpret_cast<float*>(panel)[width + lane] = static_cast<float>(total);
  }

  NodeContext context_;
  NibbleMatrix matrix_;
  ops::Clamp clamp_;
};

}  // namespace

std::unique_ptr<CpuNode> take_nibble_matmul(const NodeContext& context) {
  const auto* matmul = context.node.op.as<ops::MatMul>();
  if (matmul == nullptr || matmul->transpose_a || !matmul->transpose_b) return nullptr;
  const Value& weights = context.input(1);
  const Quantization& quantization = weights.type.quantization;
  if (!weights.constant || weights.shape.rank() != 2 || weights.shape.element_count() == 0 ||
      (weights.type.dtype != DType::int4 && weights.type.dtype != DType::int2) ||
      context.input(0).type.dtype != DType::float32 ||
      !has_constant_bias(context, weights.shape[0]) ||
      std::ranges::any_of(quantization.zero_points, [](int32_t zero) { return zero != 0; })) {
    return nullptr;
  }
  const bool blockwise = quantization.block_size > 0;
  const NibbleMatrix matrix{context.kernels, weights.shape[0], weights.shape[1],
                            blockwise ? quantization.block_size : weights.shape[1]};
  const bool scales_fit =
      weights.type.per_tensor() ||
      (std::ssize(quantization.scales) == matrix.columns * (matrix.depth / matrix.block) &&
       (blockwise || quantization.axis == 0));
  const bool pays =
      blockwise || (is_on(Lever::four_bit) &&
                    context.output().shape.element_count() <= kFewRows * matrix.columns);
  if (!scales_fit || !pays || matrix.block % 8 != 0 || matrix.depth % matrix.block != 0 ||
      matrix.block > kLongestBlock) {
    return nullptr;
  }
  return std::make_unique<NibbleMatMul>(context, matrix, matmul->clamp);
}

}  // namespace veery::cpu
