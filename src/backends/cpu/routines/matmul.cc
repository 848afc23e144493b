// Matrix products: by constant weights, packed once, or by batches of matrices packed as they come.
#include "backends/cpu/routines/batched_product.h"
#include "backends/cpu/routines/product.h"
#include "graph/fail.h"
#include "ops/product.h"

namespace veery::cpu {
namespace {

class ConstantMatMul final : public CpuNode {
 public:
  ConstantMatMul(const NodeContext& context, const ops::MatMul& matmul)
      : context_(context),
        matmul_(matmul),
        matrix_(context.kernels,
                {.columns = context.input(1).shape[matmul.transpose_b ? 0 : 1],
                 .segment_length = context.input(1).shape[matmul.transpose_b ? 1 : 0]},
                matmul.transpose_b
                    ? with_precision(context, product_types(context, 0), context.input(1).shape[1])
                    : product_types(context, 1)) {}

  size_t packed_bytes() const override { return matrix_.bytes(); }
  bool has_packed(size_t input) const override { return input > 0; }

  bool can_adopt() const override { return true; }
  void adopt(const std::byte* memory) override { memory_ = memory; }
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
    lower_batched_product(lowering, node, *matmul, types);
  });
}

}  // namespace veery::cpu
