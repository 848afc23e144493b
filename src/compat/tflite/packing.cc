#include "packing.h"

#include <cstring>
#include <limits>
#include <new>

#include "reporter.h"
#include "tensors.h"

namespace veery::compat {
namespace {

// Of a type under 8 bits; 0 for any other.
int bits_of(DType dtype) {
  if (dtype == DType::int2) return 2;
  return dtype == DType::int4 || dtype == DType::uint4 ? 4 : 0;
}

void own(TfLiteTensor& tensor, size_t size) {
  make_dynamic(tensor);
  if (TfLiteTensorResizeMaybeCopy(size, &tensor, false) != kTfLiteOk) throw std::bad_alloc();
}

// The count is word 0, and string i lies between the offsets in words i + 1 and i + 2.
int32_t word(const TfLiteTensor& tensor, size_t index) {
  int32_t value = 0;
  if (tensor.data.raw == nullptr || (index + 1) * sizeof value > tensor.bytes) {
    refuse(describe(tensor) + " holds no whole list of strings");
  }
  std::memcpy(&value, tensor.data.raw + index * sizeof value, sizeof value);
  return value;
}

}  // namespace

bool is_packed(DType dtype) { return dtype == DType::string || bits_of(dtype) != 0; }

size_t c_byte_size(DType dtype, size_t elements) {
  if (dtype == DType::string) return 0;
  return bits_of(dtype) != 0 ? (elements * bits_of(dtype) + 7) / 8 : elements * size_of(dtype);
}

void pack_strings(std::span<const std::string_view> strings, TfLiteTensor& tensor) {
  std::vector<int32_t> words{static_cast<int32_t>(strings.size())};
  size_t end = (strings.size() + 2) * sizeof(int32_t);
  words.push_back(static_cast<int32_t>(end));
  for (const std::string_view text : strings)
    words.push_back(static_cast<int32_t>(end += text.size()));
  if (end > std::numeric_limits<int32_t>::max()) {
    refuse(describe(tensor) + " cannot hold more than 2 GiB of strings");
  }
  // Assembled apart, since the strings may lie in the tensor's present data.
  std::string packed(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(int32_t));
  packed.reserve(end);
  for (const std::string_view text : strings) packed += text;
  own(tensor, end);
  std::ranges::copy(packed, tensor.data.raw);
}

void pack(const TensorView& source, TfLiteTensor& tensor) {
  if (source.dtype() == DType::string) return pack_strings(source.as<std::string_view>(), tensor);
  const int bits = bits_of(source.dtype());
  own(tensor, c_byte_size(source.dtype(), source.element_count()));
  std::memset(tensor.data.data, 0, tensor.bytes);
  size_t bit = 0;
  for (const uint8_t element : source.as<uint8_t>()) {
    tensor.data.uint8[bit / 8] |= (element & ((1 << bits) - 1)) << bit % 8;
    bit += bits;
  }
}

int string_count(const TfLiteTensor& tensor) {
  const int32_t count = word(tensor, 0);
  word(tensor, static_cast<uint32_t>(count) + size_t{1});
  return count;
}

std::string_view string_at(const TfLiteTensor& tensor, int index) {
  if (index < 0 || index >= string_count(tensor)) {
    refuse(describe(tensor) + " has no string " + std::to_string(index));
  }
  const int32_t first = word(tensor, index + size_t{1}), last = word(tensor, index + size_t{2});
  if (first < 0 || last < first || static_cast<size_t>(last) > tensor.bytes) {
    refuse("string " + std::to_string(index) + " lies outside the data of " + describe(tensor));
  }
  return {tensor.data.raw + first, tensor.data.raw + last};
}

void unpack(const TfLiteTensor& tensor, const TensorView& target) {
  if (target.dtype() == DType::string) {
    int index = 0;
    for (auto& text : target.as<std::string_view>()) text = string_at(tensor, index++);
    return;
  }
  const int bits = bits_of(target.dtype());
  const int sign = target.dtype() == DType::uint4 ? 0 : 1 << (bits - 1);
  size_t bit = 0;
  for (int8_t& element : target.as<int8_t>()) {
    const int field = tensor.data.uint8[bit / 8] >> bit % 8 & ((1 << bits) - 1);
    element = static_cast<int8_t>((field ^ sign) - sign);
    bit += bits;
  }
}

}  // namespace veery::compat
