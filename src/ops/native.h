// Runs code on the C++ type of a tensor's stored values, where a loop through Elements would be
// too slow.
#pragma once

#include <cstring>
#include <type_traits>

#include "graph/fail.h"
#include "graph/types.h"

namespace veery::ops {

// Whether with_native_type takes it: a float or an integer that C++ has.
inline bool is_native(DType dtype) {
  return dtype == DType::float32 || dtype == DType::float64 ||
         (is_integer(dtype) && range_of(dtype).highest >= INT8_MAX);
}

// Calls visit(T{}).
template <class Visit>
decltype(auto) with_native_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::float32:
      return visit(float{});
    case DType::float64:
      return visit(double{});
    case DType::int8:
      return visit(int8_t{});
    case DType::int16:
      return visit(int16_t{});
    case DType::int32:
      return visit(int32_t{});
    case DType::int64:
      return visit(int64_t{});
    case DType::uint8:
      return visit(uint8_t{});
    case DType::uint16:
      return visit(uint16_t{});
    case DType::uint32:
      return visit(uint32_t{});
    case DType::uint64:
      return visit(uint64_t{});
    default:
      fail(ErrorKind::unsupported, "{} is not supported", dtype);
  }
}

// The type in which sums and products of T wrap instead of overflowing.
template <class T>
using Wrapping = std::conditional_t<std::is_floating_point_v<T>, T,
                                    std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t>>;

// Sets every element of `output` to the one element of `value`, which has its type.
inline void fill_elements(const TensorView& output, const TensorView& value) {
  const size_t total = output.byte_size();
  if (total == 0) return;
  size_t filled = value.byte_size();
  std::memcpy(output.data, value.data, filled);
  for (; filled < total; filled *= 2) {
    std::memcpy(output.bytes() + filled, output.data, std::min(filled, total - filled));
  }
}

}  // namespace veery::ops
