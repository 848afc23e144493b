// Matrix products: by constant weights, packed once, or by batches of matrices packed as they come.
#include <algorithm>

#include "backends/cpu/routines/product.h"
#include "graph/fail.h"
#include "ops/product.h"

namespace veery::cpu {
namespace {

// The plane of a matmul's first operand, with one row of its depth in each pixel.
PlaneId rows_of(Lowering& lowering, const Node& node, const ops::MatMul& matmul, int64_t depth) {
  const PlaneId plane = lowering.input(node.inputs[0]);
  if (!matmul.transpose_a) return lowering.with_channels(plane, depth);
  const Plane from = lowering.plane(plane);
  const int64_t rows = from.channels;
  const Move move{.axes = {{from.pixels / depth, rows * depth, rows * depth},
                           {rows, 1, depth},
                           {depth, rows, 1}}};
  return lowering.add({move}, {plane}, {from.pixels / depth * rows, depth, from.element_size});
}

class ConstantMatMul final : public CpuNode {
 public:
  ConstantMatMul(const NodeContext& context, const ops::MatMul& matmul)
      : context_(context),
        matmul_(matmul),
        matrix_(context.kernels,
                {.columns = context.input(1).shape[matmul.transpose_b ? 0 : 1],
                 .segment_length = context.input(1).shape[matmul.transpose_b ? 1 : 0]},
                product_types(context, matmul.transpose_b ? 0 : 1)) {}

  size_t packed_bytes() const override { return matrix_.bytes(); }
  bool has_packed(size_t input) const override { return input > 0; }

  void pack(std::byte* memory) override {
    matrix_.pack_constant(*context_.input(1).constant, !matmul_.transpose_b,
                          context_.has(2) ? &context_.input(2) : nullptr, memory);
    memory_ = memory;
  }

  void lower(Lowering& lowering) const override {
    const PlaneId rows = rows_of(lowering, context_.node, matmul_, matrix_.shape().depth());
    lowering.define(context_.node.outputs[0],
                    add_pixel_product(lowering, rows, {matrix_, memory_}, matmul_.clamp, 1));
  }

 private:
  NodeContext context_;
  ops::MatMul matmul_;
  PackedMatrix matrix_;
  const std::byte* memory_ = nullptr;
};

// Which matrix of each operand goes into each matrix of the output.
struct Pairing {
  int64_t rows = 0;  // Of one matrix.
  std::vector<int64_t> a;
  std::vector<int64_t> b;
};

std::vector<int64_t> broadcast_matrices(const Shape& operand, const Shape& output) {
  std::vector<int64_t> indices{0};
  for (int axis = 0; axis < output.rank() - 2; ++axis) {
    const int own = axis - (output.rank() - operand.rank());
    const int64_t size = own < 0 ? 1 : operand[own];
    std::vector<int64_t> longer;
    for (const int64_t index : indices) {
      for (int64_t i = 0; i < output[axis]; ++i) longer.push_back(index * size + i % size);
    }
    indices = std::move(longer);
  }
  return indices;
}

// The inputs are a, b and the optional bias.
class BatchedProduct final : public Product {
 public:
  BatchedProduct(const KernelTable& kernels, PackedMatrix matrix, Pairing pairing,
                 const ops::MatMul& matmul, size_t bias_size)
      : Product(kernels, matrix, pairing.rows * std::ssize(pairing.a),
                matrix.shape().depth() * matrix.element_size(), matmul.clamp),
        pairing_(std::move(pairing)),
        depth_major_(!matmul.transpose_b),
        bias_size_(bias_size),
        widened_offset_(add_scratch(widened_bytes())),
        packed_offset_(add_scratch(matrix_.bytes())),
        packing_offset_(add_scratch(matrix_.packing_scratch_bytes())) {
    traits.name = "batched_gemm";
    traits.cycles += 0.1 * static_cast<double>(matrix_.bytes() * pairing_.b.size());
    traits.weight_bytes = 0;
    // Each band packs its matrix again, which only many rows make up for.
    if (pairing_.a.size() >= 4 && pairing_.rows <= 128) traits.pixel_granule = pairing_.rows;
    for (int64_t i = 0; i < std::ssize(pairing_.a); ++i) a_in_step_ &= pairing_.a[i] == i;
  }

  void run(const Task& task) const override {
    constexpr ptrdiff_t kOneSegment = 0;
    int64_t packed = -1;
    for (Range rest = task.pixels; !rest.empty();) {
      const int64_t index = rest.begin / pairing_.rows;
      if (std::exchange(packed, pairing_.b[index]) != pairing_.b[index]) pack(task, packed);
      const Range block =
          first_block({rest.begin, std::min(rest.end, (index + 1) * pairing_.rows)});
      list_pixels(
          task,
          task.inputs[0].source(pairing_.a[index] * pairing_.rows + block.begin % pairing_.rows),
          block.size(), task.scratch + widened_offset_);
      multiply(task, block, &kOneSegment, task.scratch + packed_offset_, true);
      rest.begin = block.end;
    }
  }

 private:
  std::optional<Range> reads_operand(size_t input, Range band) const override {
    return input == 0 && a_in_step_ ? std::optional(band) : std::nullopt;
  }

  void pack(const Task& task, int64_t index) const {
    const MatrixShape& shape = matrix_.shape();
    const int64_t size = matrix_.dot() == kFloatDot ? 4 : 1;
    for (const PackedMatrix::Panel& panel : matrix_.panels()) {
      if (panel.first_column < task.columns.begin || panel.first_column >= task.columns.end)
        continue;
      const Source weights =
          depth_major_ ? task.inputs[1].source(index * shape.depth(), panel.first_column * size)
                       : task.inputs[1].source(index * shape.columns + panel.first_column);
      matrix_.pack(panel,
                   {weights,
                    depth_major_,
                    {bias_size_ > 0 ? task.inputs[2].data : nullptr, shape.columns, bias_size_}},
                   task.scratch + packed_offset_ + panel.offset, task.scratch + packing_offset_);
    }
  }

  Pairing pairing_;
  bool depth_major_;
  size_t bias_size_;  // Zero without a bias.
  bool a_in_step_ = true;
  size_t widened_offset_;
  size_t packed_offset_;
  size_t packing_offset_;
};

void lower_batched(Lowering& lowering, const Node& node, const ops::MatMul& matmul,
                   const ProductTypes& types) {
  const Shape b = lowering.shape(node.inputs[1]);
  const Shape shape = lowering.shape(node.outputs[0]);
  const Plane output = lowering.plane_for(node.outputs[0]);
  const int64_t depth = b[b.rank() - (matmul.transpose_b ? 1 : 2)];
  require_supported(depth > 0, "the matrices have no depth");
  Pairing pairing{output.pixels, {0}, {0}};
  if (b.rank() > 2) {
    pairing = {shape[shape.rank() - 2], broadcast_matrices(lowering.shape(node.inputs[0]), shape),
               broadcast_matrices(b, shape)};
  }
  std::vector<PlaneId> inputs{rows_of(lowering, node, matmul, depth),
                              lowering.raw_input(node.inputs[1])};
  const bool has_bias = node.input(2) != kNoValue;
  if (has_bias)
    inputs.push_back(lowering.with_channels(lowering.raw_input(node.inputs[2]), output.channels));
  PackedMatrix matrix(lowering.kernels(), {.columns = output.channels, .segment_length = depth},
                      types);
  auto routine = std::make_unique<BatchedProduct>(
      lowering.kernels(), std::move(matrix), std::move(pairing), matmul,
      has_bias ? size_of(lowering.type(node.inputs[2]).dtype) : 0);
  lowering.define(node.outputs[0], lowering.add(std::move(routine), std::move(inputs), output));
}

}  // namespace

std::unique_ptr<CpuNode> take_matmul(const NodeContext& context) {
  const auto* matmul = context.node.op.as<ops::MatMul>();
  if (matmul == nullptr) return nullptr;
  const Value& weights = context.input(1);
  if (weights.constant && weights.shape.rank() == 2 && weights.shape.element_count() > 0 &&
      has_constant_bias(context, weights.shape[matmul->transpose_b ? 0 : 1])) {
    return std::make_unique<ConstantMatMul>(context, *matmul);
  }
  const ProductTypes types = product_types(context, -1);
  require_supported(types.arithmetic != Arithmetic::dynamic,
                    "dynamic range needs a constant matrix");
  return lowered_by([&node = context.node, matmul, types](Lowering& lowering) {
    lower_batched(lowering, node, *matmul, types);
  });
}

}  // namespace veery::cpu
