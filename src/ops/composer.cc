#include "ops/composer.h"

#include "graph/fail.h"
#include "graph/types.h"
#include "ops/elements.h"
#include "ops/elementwise.h"

namespace veery::ops {

void Composer::add(Op op, Inputs inputs, std::vector<ValueId> outputs) {
  std::vector<TensorView> results = graph_.views(outputs);
  op.check({graph_.views(inputs), results});
  graph_.nodes.push_back({std::move(op), std::move(inputs), std::move(outputs), origin_});
}

ValueId Composer::compute(Op op, Inputs inputs, TensorType type) {
  const ValueId result = graph_.add_value(std::move(type));
  add(std::move(op), std::move(inputs), {result});
  return result;
}

ValueId Composer::relabelled(ValueId id, ValueId like) {
  if (type(id) == type(like) || type(id).dtype != type(like).dtype) return id;
  return compute(Cast{}, {id}, type(like));
}

ValueId Composer::integers(const std::vector<int32_t>& values) {
  return graph_.add_value({DType::int32}, {std::ssize(values)},
                          Constant::copy_of(std::as_bytes(std::span(values))));
}

ValueId Composer::zero_like(ValueId id) {
  const TensorType& like = type(id);
  require_supported(like.quantization.scales.size() <= 1, "it needs one scale for the tensor");
  Buffer zero = Buffer::zeroed(size_of(like.dtype));
  if (like.quantized()) Elements({&like, {}, zero.data()}).set_integer(0, like.zero_point());
  return graph_.add_value(like, {}, Constant::in_memory(std::move(zero)));
}

ValueId Composer::stored_scalar(ValueId like, double stored) {
  const TensorType unscaled{type(like).dtype};
  require_supported(
      is_float(unscaled.dtype) || is_integer(unscaled.dtype) || unscaled.dtype == DType::boolean,
      "it does not take {}", unscaled.dtype);
  Buffer scalar(size_of(unscaled.dtype));
  Elements({&unscaled, {}, scalar.data()}).set_stored(0, stored);
  return graph_.add_value(type(like), {}, Constant::in_memory(std::move(scalar)));
}

}  // namespace veery::ops
