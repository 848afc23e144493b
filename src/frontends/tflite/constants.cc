#include "frontends/tflite/constants.h"

#include "frontends/tflite/sparse.h"
#include "graph/types.h"

namespace veery::tflite {
namespace {

std::shared_ptr<const Constant> read_strings(std::span<const std::byte> data, int64_t strings) {
  const auto number = [&](int64_t index) {
    int32_t value = 0;
    require((index + 1) * 4 <= std::ssize(data), "its list of strings is cut short");
    std::memcpy(&value, &data[index * 4], sizeof value);
    return int64_t{value};
  };
  require(number(0) == strings && number(strings + 1) <= std::ssize(data),
          "its data does not hold {} strings", strings);
  const auto characters = Constant::copy_of(data)->load();
  Buffer views(strings * sizeof(std::string_view));
  for (int64_t i = 0; i < strings; ++i) {
    const int64_t first = number(i + 1);
    const int64_t last = number(i + 2);
    require(first >= 0 && first <= last && last <= std::ssize(data),
            "string {} is outside its data", i);
    views.as<std::string_view>()[i] = {characters->as<char>() + first,
                                       static_cast<size_t>(last - first)};
  }
  return Constant::in_memory(std::move(views), characters);
}

// Gives each value a byte of its own. The first value is in the lowest bits.
std::shared_ptr<const Constant> unpacked(std::shared_ptr<const Constant> packed, size_t elements,
                                         int bits, bool is_signed) {
  const int sign = is_signed ? 1 << (bits - 1) : 0;
  return Constant::readable(elements, [packed = std::move(packed), bits, sign](
                                          size_t first, std::span<std::byte> part) {
    const size_t skipped = first * bits % 8;
    ConstantReader reader(*packed);
    const std::byte* bytes = reader.part(first * bits / 8, (skipped + part.size() * bits + 7) / 8);
    for (size_t i = 0, bit = skipped; i < part.size(); ++i, bit += bits) {
      const int field = std::to_integer<int>(bytes[bit / 8] >> (bit % 8)) & ((1 << bits) - 1);
      part[i] = static_cast<std::byte>((field ^ sign) - sign);
    }
  });
}

std::shared_ptr<const Constant> read_elements(const StoredBytes& data, const Value& value,
                                              int64_t elements) {
  const DType dtype = value.type.dtype;
  int bits = 8 * static_cast<int>(size_of(dtype));
  if (dtype == DType::int4 || dtype == DType::uint4) bits = 4;
  if (dtype == DType::int2) bits = 2;
  const int64_t size = divide_up(elements * bits, 8);
  require(std::ssize(data.bytes) == size, "it has {} bytes where {} {} needs {}", data.bytes.size(),
          dtype, value.shape, size);
  auto stored = data.source.constant(data.bytes);
  if (bits >= 8) return stored;
  return unpacked(std::move(stored), elements, bits, range_of(dtype).lowest < 0);
}

}  // namespace

std::shared_ptr<const Constant> read_constant(const StoredBytes& data, const Value& value,
                                              const schema::SparsityParameters* sparsity) {
  const DType dtype = value.type.dtype;
  const int64_t elements = value.shape.element_count();
  require(dtype != DType::resource, "a resource cannot have data");
  if (dtype == DType::string) {
    require(sparsity == nullptr, "strings cannot be sparse");
    data.source.charge(data.bytes.size());
    return read_strings(data.bytes, elements);
  }
  if (sparsity == nullptr) return read_elements(data, value, elements);
  SparseLayout layout(*sparsity, value.shape, data.source);
  auto stored = read_elements(data, value, layout.stored_count());
  return Constant::computed(
      elements * size_of(dtype),
      [layout = std::move(layout), stored = std::move(stored), dtype](std::span<std::byte> whole) {
        layout.expand(stored->load()->data(), size_of(dtype), whole);
      });
}

}  // namespace veery::tflite
