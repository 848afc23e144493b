#include "backends/cpu/shared_weights.h"

#include "ops/product.h"

namespace veery::cpu {

PackedPlace SharedWeights::place(const NodeContext& context, const CpuNode& taken,
                                 const PackedPlace& own) {
  const auto* matmul = context.node.op.as<ops::MatMul>();
  if (matmul == nullptr || !taken.can_adopt()) return own;
  const Value& weights = context.input(1);
  Recipe recipe{typeid(taken),
                matmul->transpose_b,
                weights.shape,
                {context.input(0).type, weights.type, context.output().type},
                context.has(2) ? context.input(2).constant : nullptr};
  if (context.has(2)) recipe.types.push_back(context.input(2).type);
  auto& known = packed_[weights.constant];
  std::erase_if(known, [](const Packed& packed) { return packed.block.expired(); });
  for (const Packed& packed : known) {
    const std::shared_ptr<const Buffer> block = packed.block.lock();
    if (block && packed.recipe == recipe) return {block, packed.offset};
  }
  if (known.size() < kMaxRecipes) known.push_back({std::move(recipe), own.block, own.offset});
  return own;
}

}  // namespace veery::cpu
