#include "ops/elements.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "graph/memory_budget.h"
#include "ops/checks.h"
#include "ops/native.h"
#include "ops/numerics.h"

namespace veery::ops {
namespace {

float from_half(uint16_t bits) {
  // Placed in a float32's fields, a half is too small by the difference of the exponent biases.
  // Subnormals go through an integer, since multiplying them is slow.
  // Masks choose among the cases, so that a loop of these becomes vector code.
  const int32_t magnitude = bits & 0x7fff;
  const int32_t is_special = -static_cast<int32_t>(magnitude >= 0x7c00);
  const int32_t is_subnormal = -static_cast<int32_t>(magnitude < 0x400);
  const int32_t normal = (magnitude << 13) + 0x38000000 + (is_special & 0x38000000);
  const auto subnormal = std::bit_cast<int32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>((subnormal & is_subnormal) | (normal & ~is_subnormal) |
                              ((bits & 0x8000) << 16));
}

void widen_halves(std::span<const uint16_t> halves, std::span<float> values) {
  constexpr size_t kBlock = 8;  // At -O2, GCC vectorizes only loops of a known length.
  size_t done = 0;
  for (; done + kBlock <= halves.size(); done += kBlock) {
    for (size_t i = 0; i < kBlock; ++i) values[done + i] = from_half(halves[done + i]);
  }
  std::ranges::transform(halves.subspan(done), values.subspan(done).begin(), from_half);
}

// The bits of the nearest 16-bit float that has `fraction_bits` after the point.
uint16_t to_narrow_float(double value, int fraction_bits) {
  const int lowest_exponent = 2 - (1 << (14 - fraction_bits));
  const int infinity = 0x8000 - (1 << fraction_bits);
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return static_cast<uint16_t>(sign | infinity | 1 << (fraction_bits - 1));
  const double magnitude = std::min(std::abs(value), 0x1p200);
  const int exponent = std::max(std::ilogb(magnitude), lowest_exponent);
  // The leading one, or a carry from rounding, adds to the exponent's field.
  const auto units =
      static_cast<int>(std::nearbyint(std::ldexp(magnitude, fraction_bits - exponent)));
  const int bits = ((exponent - lowest_exponent) << fraction_bits) + units;
  return static_cast<uint16_t>(sign | std::min(bits, infinity));
}

template <class T>
T saturate(double value, T lowest, T highest) {
  const double rounded = std::nearbyint(value);
  if (rounded >= static_cast<double>(highest)) return highest;
  return rounded > static_cast<double>(lowest) ? static_cast<T>(rounded) : lowest;
}

template <class T, class Result>
Result load(const void* data, int64_t index) {
  return static_cast<Result>(static_cast<const T*>(data)[index]);
}

template <class T, class Value>
void store(void* data, int64_t index, Value value) {
  static_cast<T*>(data)[index] = static_cast<T>(value);
}

template <class T, T kLowest = std::numeric_limits<T>::lowest(),
          T kHighest = std::numeric_limits<T>::max()>
constexpr Elements::Codec kInteger{load<T, double>,
                                   [](void* data, int64_t index, double value) {
                                     store<T>(data, index, saturate(value, kLowest, kHighest));
                                   },
                                   load<T, int64_t>, store<T, int64_t>};

template <class T>
constexpr Elements::Codec kFloat{load<T, double>, store<T, double>, nullptr, nullptr};

constexpr Elements::Codec kHalf{[](const void* data, int64_t index) -> double {
                                  return from_half(load<uint16_t, uint16_t>(data, index));
                                },
                                [](void* data, int64_t index, double value) {
                                  store<uint16_t>(data, index, to_narrow_float(value, 10));
                                },
                                nullptr, nullptr};

constexpr Elements::Codec kBrainFloat{
    [](const void* data, int64_t index) -> double {
      return std::bit_cast<float>(load<uint16_t, uint32_t>(data, index) << 16);
    },
    [](void* data, int64_t index, double value) {
      store<uint16_t>(data, index, to_narrow_float(value, 7));
    },
    nullptr, nullptr};

// A file or a caller may store any nonzero byte for true.
template <class Result>
Result load_truth(const void* data, int64_t index) {
  return load<uint8_t, bool>(data, index) ? 1 : 0;
}

template <class Value>
void store_truth(void* data, int64_t index, Value value) {
  store<uint8_t>(data, index, value != 0);
}

constexpr Elements::Codec kBoolean{load_truth<double>, store_truth<double>, load_truth<int64_t>,
                                   store_truth<int64_t>};

const Elements::Codec& codec_of(DType dtype) {
  switch (dtype) {
    case DType::float32:
      return kFloat<float>;
    case DType::float16:
      return kHalf;
    case DType::bfloat16:
      return kBrainFloat;
    case DType::float64:
      return kFloat<double>;
    case DType::int8:
      return kInteger<int8_t>;
    case DType::int16:
      return kInteger<int16_t>;
    case DType::int32:
      return kInteger<int32_t>;
    case DType::int64:
      return kInteger<int64_t>;
    case DType::uint8:
      return kInteger<uint8_t>;
    case DType::uint16:
      return kInteger<uint16_t>;
    case DType::uint32:
      return kInteger<uint32_t>;
    case DType::uint64:
      return kInteger<uint64_t>;
    case DType::int4:
      return kInteger<int8_t, -8, 7>;
    case DType::uint4:
      return kInteger<uint8_t, 0, 15>;
    case DType::int2:
      return kInteger<int8_t, -2, 1>;
    case DType::boolean:
      return kBoolean;
    default:
      fail(ErrorKind::invalid_argument, "a {} tensor does not hold real numbers", dtype);
  }
}

// Calls visit(T{}) if the tensor is 8 or 16 bits wide with one scale, and says whether it is.
template <class Visit>
bool with_quantized_type(const TensorView& tensor, const Visit& visit) {
  const DType dtype = tensor.dtype();
  if (!tensor.type->per_tensor() || !is_native(dtype) || size_of(dtype) > 2) return false;
  check_quantization(tensor);
  const IntegerRange range = range_of(dtype);
  if (tensor.type->zero_point() < range.lowest || tensor.type->zero_point() > range.highest)
    return false;
  with_native_type(dtype, [&](auto kind) {
    if constexpr (sizeof kind <= 2) visit(kind);
  });
  return true;
}

// Blocks of a fixed size become vectors.
template <class From, class To, class Convert>
void convert_all(std::span<const From> from, To* to, const Convert& convert) {
  constexpr size_t kBlock = 16;
  size_t done = 0;
  for (; done + kBlock <= from.size(); done += kBlock) {
    std::array<To, kBlock> block;
    for (size_t i = 0; i < kBlock; ++i) block[i] = convert(from[done + i]);
    std::memcpy(to + done, block.data(), sizeof block);
  }
  std::ranges::transform(from.subspan(done), to + done, convert);
}

// Gives what quantize() does, in float32 alone.
bool quantize_all(std::span<const float> values, const TensorView& tensor) {
  return with_quantized_type(tensor, [&]<class T>(T /*kind*/) {
    const float multiplier = 1.0F / tensor.type->scale();
    const int32_t zero_point = tensor.type->zero_point();
    const auto lowest = static_cast<float>(std::numeric_limits<T>::lowest() - zero_point);
    const auto highest = static_cast<float>(std::numeric_limits<T>::max() - zero_point);
    convert_all(values, tensor.as<T>().data(), [=](float real) {
      constexpr float kRounder = 0x1.8p23F;  // A sum with it has no fraction.
      const float steps = real * multiplier + kRounder - kRounder;
      const float above = steps > lowest ? steps : lowest;
      return static_cast<T>(static_cast<int32_t>(above < highest ? above : highest) + zero_point);
    });
  });
}

bool dequantize_all(const TensorView& tensor, std::span<float> values) {
  return with_quantized_type(tensor, [&]<class T>(T /*kind*/) {
    convert_all(tensor.as<const T>(), values.data(),
                [scale = tensor.type->scale(), zero_point = tensor.type->zero_point()](T stored) {
                  return static_cast<float>(stored - zero_point) * scale;
                });
  });
}

}  // namespace

Elements::Elements(const TensorView& tensor)
    : type_(tensor.type),
      data_(tensor.data),
      codec_(&codec_of(tensor.dtype())),
      quantized_(tensor.type->quantized() && is_integer(tensor.dtype())) {
  check_quantization(tensor);
  const Quantization& quantization = type_->quantization;
  if (quantization.scales.size() <= 1) return;
  run_ = quantization.block_size > 0
             ? quantization.block_size
             : tensor.shape.product(quantization.axis + 1, tensor.shape.rank());
}

size_t Elements::scale_index(int64_t index) const {
  const size_t count = type_->quantization.scales.size();
  return count == 1 ? 0 : static_cast<size_t>(index / run_) % count;
}

int64_t Elements::steps(int64_t index) const {
  const int64_t zero_point = quantized_ ? type_->quantization.zero_points[scale_index(index)] : 0;
  return static_cast<int64_t>(static_cast<uint64_t>(integer(index)) - zero_point);
}

double Elements::dequantized(int64_t index) const {
  return dequantize(steps(index), type_->quantization.scales[scale_index(index)], 0);
}

void Elements::set_real(int64_t index, double value) const {
  if (!quantized_) return set_stored(index, value);
  const Quantization& quantization = type_->quantization;
  const size_t scale = scale_index(index);
  set_integer(index, quantize(static_cast<float>(value), quantization.scales[scale],
                              quantization.zero_points[scale], range_of(type_->dtype)));
}

void read_real_values(const TensorView& tensor, std::span<float> values) {
  if (tensor.dtype() == DType::float16) return widen_halves(tensor.as<const uint16_t>(), values);
  if (tensor.dtype() == DType::float32) {
    std::ranges::copy(tensor.as<const float>(), values.begin());
    return;
  }
  if (dequantize_all(tensor, values)) return;
  const Elements elements(tensor);
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = static_cast<float>(elements.real(i));
}

size_t text_size(const TensorView& tensor) {
  if (tensor.dtype() != DType::string) return 0;
  size_t size = 0;
  for (const std::string_view text : tensor.as<const std::string_view>()) size += text.size();
  return size;
}

void copy_elements(const TensorView& from, const TensorView& to) {
  std::copy_n(from.bytes(), from.byte_size(), to.bytes());
}

}  // namespace veery::ops

namespace veery {

std::vector<float> real_values(const TensorView& tensor) {
  MemoryBudget::require_room(tensor.element_count() * sizeof(float));
  std::vector<float> values(tensor.element_count());
  ops::read_real_values(tensor, values);
  return values;
}

void assign_real_values(const TensorView& tensor, std::span<const float> values) {
  if (std::ssize(values) != tensor.element_count()) {
    fail(ErrorKind::invalid_argument, "{} values do not fill shape {}", values.size(),
         tensor.shape);
  }
  if (tensor.dtype() == DType::float32) {
    std::ranges::copy(values, tensor.as<float>().begin());
    return;
  }
  if (ops::quantize_all(values, tensor)) return;
  const ops::Elements elements(tensor);
  for (int64_t i = 0; i < std::ssize(values); ++i) elements.set_real(i, values[i]);
}

}  // namespace veery
