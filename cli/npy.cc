#include "npy.h"

#include <bit>
#include <charconv>
#include <cstring>

#include "terminal.h"

namespace veery::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kAlignment = 64;

using Code = std::pair<std::string_view, DType>;
constexpr auto kCodes = std::to_array<Code>({
    {"f2", DType::float16},
    {"f4", DType::float32},
    {"f8", DType::float64},
    {"i1", DType::int8},
    {"i2", DType::int16},
    {"i4", DType::int32},
    {"i8", DType::int64},
    {"u1", DType::uint8},
    {"u2", DType::uint16},
    {"u4", DType::uint32},
    {"u8", DType::uint64},
    {"b1", DType::boolean},
    {"c8", DType::complex64},
    {"c16", DType::complex128},
});

struct Header {
  DType dtype = DType::string;
  size_t item_size = 0;
  bool big_endian = false;
  bool column_major = false;
  Shape shape;
};

std::string_view take(std::string_view& rest, size_t count) {
  if (rest.size() < count) refuse("the .npy file is truncated");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

[[noreturn]] void refuse_header() { refuse("the .npy header is damaged"); }

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// What follows a key of the header, which is a Python dictionary.
std::string_view field(std::string_view header, std::string_view key) {
  const size_t at = header.find(key);
  if (at == std::string_view::npos) refuse_header();
  return skip(header.substr(at + key.size()), "'\": ");
}

int64_t take_count(std::string_view& text) {
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || count < 0) refuse_header();
  text.remove_prefix(end - text.data());
  return count;
}

Header parse_header(std::string_view text) {
  Header header;
  const std::string_view description = field(text, "descr");
  header.big_endian = description.starts_with('>');
  std::string_view code = skip(description.substr(0, description.find_first_of("'\"")), "<>|=");
  if (const auto* known = std::ranges::find(kCodes, code, &Code::first); known != kCodes.end()) {
    header.dtype = known->second;
    header.item_size = size_of(header.dtype);
  } else if (code.starts_with('S')) {
    code.remove_prefix(1);
    header.item_size = take_count(code);
    if (header.item_size == 0) refuse_header();
  } else {
    refuse("the array's type '{}' is neither numbers nor bytes", code);
  }
  header.column_major = field(text, "fortran_order").starts_with("True");
  std::string_view dims = field(text, "shape");
  while (!(dims = skip(dims, "(, L")).starts_with(')')) header.shape.push_back(take_count(dims));
  return header;
}

// Where the element at a row-major position is stored.
size_t stored_position(const Header& header, int64_t position) {
  if (!header.column_major) return position;
  int64_t stored = 0;
  for (int axis = header.shape.rank() - 1; axis >= 0; --axis) {
    stored = stored * header.shape[axis] + position % header.shape[axis];
    position /= header.shape[axis];
  }
  return stored;
}

Tensor to_tensor(const Header& header, std::string_view data) {
  const Tensor tensor({header.dtype}, header.shape);
  const TensorView& view = tensor.view();
  if (header.dtype != DType::string && !header.column_major && !header.big_endian) {
    data.copy(static_cast<char*>(view.data), data.size());
    return tensor;
  }
  const size_t size = header.item_size;
  const bool complex = header.dtype == DType::complex64 || header.dtype == DType::complex128;
  const size_t word = complex ? size / 2 : size;
  for (int64_t i = 0, count = view.element_count(); i < count; ++i) {
    const std::string_view item = data.substr(stored_position(header, i) * size, size);
    if (header.dtype == DType::string) {
      view.as<std::string_view>()[i] = item.substr(0, item.find_last_not_of('\0') + 1);
      continue;
    }
    std::byte* element = view.bytes() + i * size;
    std::memcpy(element, item.data(), size);
    for (size_t at = 0; header.big_endian && at < size; at += word) {
      std::reverse(element + at, element + at + word);
    }
  }
  return header.dtype == DType::string ? Tensor(view) : tensor;  // The copy owns its text.
}

std::string with_header(std::string_view description, const Shape& shape, std::string_view data) {
  std::string dims;
  for (const int64_t dim : shape) dims += fmt::format("{},", dim);
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}", description, dims);
  const size_t fixed = kMagic.size() + 4;  // With the version and the header's length.
  header.append(kAlignment - 1 - (fixed + header.size()) % kAlignment, ' ').push_back('\n');
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return file.append(header).append(data);
}

std::string strings_to_npy(const TensorView& tensor) {
  size_t width = 1;
  for (const auto text : tensor.as<std::string_view>()) width = std::max(width, text.size());
  std::string data;
  for (const auto text : tensor.as<std::string_view>()) {
    data.append(text).append(width - text.size(), '\0');
  }
  return with_header(fmt::format("|S{}", width), tensor.shape, data);
}

}  // namespace

bool is_npy(std::string_view content) { return content.starts_with(kMagic); }

DType npy_dtype(DType dtype) {
  switch (dtype) {
    case DType::bfloat16:
      return DType::float32;
    case DType::int2:
    case DType::int4:
      return DType::int8;
    case DType::uint4:
      return DType::uint8;
    case DType::resource:
      return DType::int32;
    default:
      return dtype;
  }
}

Tensor parse_npy(std::string_view content) {
  take(content, kMagic.size());
  const int version = static_cast<uint8_t>(take(content, 2)[0]);
  if (version < 1 || version > 3) refuse("version {} of the .npy format is unknown", version);
  uint32_t header_size = 0;
  const std::string_view size_bytes = take(content, version == 1 ? 2 : 4);
  std::memcpy(&header_size, size_bytes.data(), size_bytes.size());
  const Header header = parse_header(take(content, header_size));
  size_t data_size = header.item_size;
  for (const int64_t dim : header.shape) {
    if (__builtin_mul_overflow(data_size, dim, &data_size)) refuse_header();
  }
  const Tensor tensor = to_tensor(header, take(content, data_size));
  if (header.dtype == DType::boolean) {  // numpy takes any byte but 0 for true.
    for (uint8_t& flag : tensor.view().as<uint8_t>()) flag = flag != 0 ? 1 : 0;
  }
  return tensor;
}

std::string to_npy(const TensorView& tensor) {
  if (tensor.dtype() == DType::string) return strings_to_npy(tensor);
  const DType dtype = npy_dtype(tensor.dtype());
  const std::string_view code = std::ranges::find(kCodes, dtype, &Code::second)->first;
  const std::string description = fmt::format("{}{}", size_of(dtype) == 1 ? '|' : '<', code);
  const auto widened =
      tensor.dtype() == DType::bfloat16 ? real_values(tensor) : std::vector<float>();
  const void* data = widened.empty() ? tensor.data : widened.data();
  return with_header(description, tensor.shape,
                     {static_cast<const char*>(data), tensor.element_count() * size_of(dtype)});
}

}  // namespace veery::cli
