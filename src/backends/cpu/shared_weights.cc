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
  for (const auto& [other, place] : known) {
    if (other == recipe) return place;
  }
  if (known.size() < kMaxRecipes) known.emplace_back(std::move(recipe), own);
  return own;
}

}  // namespace veery::cpu
