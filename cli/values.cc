#include "values.h"

namespace veery::cli {
namespace {

template <class From, class To = From>
std::vector<To> elements(const TensorView& tensor) {
  const auto* first = static_cast<const From*>(tensor.data);
  const size_t count = tensor.byte_size() / sizeof(From);
  return std::vector<To>(first, first + count);
}

}  // namespace

bool holds_floats(DType dtype) { return name_of(dtype).find("float") != std::string_view::npos; }

bool holds_numbers(DType dtype) {
  using enum DType;
  constexpr std::array kIntegers{int8, int16, int32, int64, uint8, uint16, uint32, uint64};
  return holds_floats(dtype) || std::ranges::count(kIntegers, dtype) > 0;
}

Values values_of(const TensorView& tensor) {
  if (tensor.type->quantized()) return real_values(tensor);
  switch (tensor.dtype()) {
    case DType::float16:
    case DType::bfloat16:
      return real_values(tensor);
    case DType::float32:
    case DType::complex64:
      return elements<float>(tensor);
    case DType::float64:
    case DType::complex128:
      return elements<double>(tensor);
    case DType::int2:
    case DType::int4:
    case DType::int8:
      return elements<int8_t, int64_t>(tensor);
    case DType::boolean:
    case DType::uint4:
    case DType::uint8:
      return elements<uint8_t, int64_t>(tensor);
    case DType::int16:
      return elements<int16_t, int64_t>(tensor);
    case DType::uint16:
      return elements<uint16_t, int64_t>(tensor);
    case DType::int32:
    case DType::resource:
      return elements<int32_t, int64_t>(tensor);
    case DType::uint32:
      return elements<uint32_t, int64_t>(tensor);
    case DType::int64:
      return elements<int64_t>(tensor);
    case DType::uint64:
      return elements<uint64_t>(tensor);
    case DType::string:
      break;
  }
  return elements<std::string_view, std::string>(tensor);
}

}  // namespace veery::cli
