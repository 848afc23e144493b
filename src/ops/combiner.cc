#include "ops/combiner.h"

#include "ops/elements.h"
#include "ops/native.h"

namespace veery::ops {
namespace {

template <Combiner kCombiner, class T>
T combined(T a, T b) {
  using W = Wrapping<T>;
  if constexpr (kCombiner == Combiner::sum) return static_cast<T>(W(a) + W(b));
  if constexpr (kCombiner == Combiner::product) return static_cast<T>(W(a) * W(b));
  if constexpr (kCombiner == Combiner::max) return std::max(a, b);
  if constexpr (kCombiner == Combiner::min) return std::min(a, b);
  return b;
}

template <Combiner kCombiner, class T>
void combine_native(std::byte* into, const std::byte* from, int64_t count, int64_t step) {
  auto* results = reinterpret_cast<T*>(into);
  const auto* terms = reinterpret_cast<const T*>(from);
  for (int64_t i = 0; i < count; ++i) results[i] = combined<kCombiner>(results[i], terms[i * step]);
}

template <Combiner kCombiner, DType kDType>
void combine_widened(std::byte* into, const std::byte* from, int64_t count, int64_t step) {
  const TensorType type{kDType};
  const Elements results({&type, {}, into});
  const Elements terms({&type, {}, const_cast<std::byte*>(from)});
  for (int64_t i = 0; i < count; ++i) {
    results.set_stored(i, combined<kCombiner>(results.stored(i), terms.stored(i * step)));
  }
}

template <Combiner kCombiner>
Combine function_for(DType dtype) {
  if (dtype == DType::boolean) return combine_widened<kCombiner, DType::boolean>;
  if (dtype == DType::float16) return combine_widened<kCombiner, DType::float16>;
  if (dtype == DType::bfloat16) return combine_widened<kCombiner, DType::bfloat16>;
  return with_native_type(dtype,
                          []<class T>(T) -> Combine { return combine_native<kCombiner, T>; });
}

}  // namespace

Combine combine_function(Combiner combiner, DType dtype) {
  using enum Combiner;
  // In the order of Combiner.
  static constexpr std::array kChoosers{function_for<replace>, function_for<sum>,
                                        function_for<product>, function_for<max>,
                                        function_for<min>};
  return kChoosers[static_cast<size_t>(combiner)](dtype);
}

}  // namespace veery::ops
