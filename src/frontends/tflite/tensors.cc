#include "frontends/tflite/tensors.h"

#include <cmath>

#include "graph/types.h"
#include "ops/checks.h"

namespace veery::tflite {
namespace {

DType dtype_of(schema::TensorType type) {
  using enum schema::TensorType;
  switch (type) {
    case FLOAT32:
      return DType::float32;
    case FLOAT16:
      return DType::float16;
    case BFLOAT16:
      return DType::bfloat16;
    case FLOAT64:
      return DType::float64;
    case INT8:
      return DType::int8;
    case INT16:
      return DType::int16;
    case INT32:
      return DType::int32;
    case INT64:
      return DType::int64;
    case UINT8:
      return DType::uint8;
    case UINT16:
      return DType::uint16;
    case UINT32:
      return DType::uint32;
    case UINT64:
      return DType::uint64;
    case INT4:
      return DType::int4;
    case UINT4:
      return DType::uint4;
    case INT2:
      return DType::int2;
    case BOOL:
      return DType::boolean;
    case COMPLEX64:
      return DType::complex64;
    case COMPLEX128:
      return DType::complex128;
    case STRING:
      return DType::string;
    case RESOURCE:
      return DType::resource;
    default:
      break;
  }
  const std::string_view name = schema::EnumNameTensorType(type);
  require(!name.empty(), "element type {} does not exist", static_cast<int>(type));
  fail(ErrorKind::unsupported, "element type {} is not supported", name);
}

void read_shape(const schema::Tensor& tensor, Value& value) {
  for (const int32_t dim : numbers(tensor.shape())) value.shape.push_back(dim);
  check_shape(value.shape);
  if (count(tensor.shape_signature()) == value.shape.rank() && value.shape.rank() > 0) {
    for (const int32_t dim : *tensor.shape_signature()) value.shape_signature.push_back(dim);
  } else {
    value.shape_signature.assign(value.shape.begin(), value.shape.end());
  }
}

void read_quantization(const schema::QuantizationParameters& table, bool has_data, Value& value) {
  require_supported(table.details_type() == schema::QuantizationDetails::NONE,
                    "blockwise, multi-axis and custom quantization are not supported");
  Quantization quantization{.scales = numbers(table.scale())};
  const size_t scales = quantization.scales.size();
  // Old converters wrote a scale of zero for none.
  if (scales == 0 || (scales == 1 && quantization.scales[0] == 0 && !has_data)) return;
  const bool usable = std::ranges::all_of(
      quantization.scales, [](float scale) { return std::isfinite(scale) && scale >= 0; });
  require(usable, "a scale is negative or not finite");

  const IntegerRange range = range_of(value.type.dtype);
  quantization.zero_points.reserve(scales);
  for (const int64_t zero_point : numbers(table.zero_point())) {
    if (zero_point < std::max<int64_t>(range.lowest, INT32_MIN) ||
        zero_point > std::min<int64_t>(range.highest, INT32_MAX)) {
      fail(ErrorKind::invalid_model, "zero point {} is outside {}", zero_point, value.type.dtype);
    }
    quantization.zero_points.push_back(static_cast<int32_t>(zero_point));
  }
  if (quantization.zero_points.size() <= 1) {
    const int32_t shared = quantization.zero_points.empty() ? 0 : quantization.zero_points[0];
    quantization.zero_points.resize(scales, shared);
  }
  // Some biases carry the axis of their weights.
  if (scales > 1 && value.shape.rank() > 1) quantization.axis = table.quantized_dimension();
  value.type.quantization = std::move(quantization);
  ops::check_quantization({&value.type, value.shape});
}

std::span<const std::byte> data_of(const schema::Model& model, const schema::Tensor& tensor,
                                   const Source& source) {
  if (tensor.buffer() == 0) return {};
  const schema::Buffer& buffer = entry(model.buffers(), tensor.buffer(), "buffer");
  return buffer.offset() > 1 ? source.range(buffer.offset(), buffer.size())
                             : bytes_of(buffer.data());
}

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
  return Constant::computed(elements, [=](std::span<std::byte> whole) {
    const auto bytes = packed->load();
    const int sign = is_signed ? 1 << (bits - 1) : 0;
    for (size_t i = 0; i < whole.size(); ++i) {
      const int field = (bytes->as<uint8_t>()[i * bits / 8] >> (i * bits % 8)) & ((1 << bits) - 1);
      whole[i] = static_cast<std::byte>((field ^ sign) - sign);
    }
  });
}

std::shared_ptr<const Constant> read_constant(std::span<const std::byte> data, const Value& value,
                                              Source& source) {
  const DType dtype = value.type.dtype;
  const int64_t elements = value.shape.element_count();
  require(dtype != DType::resource, "a resource cannot have data");
  if (dtype == DType::string) {
    source.charge(data.size());
    return read_strings(data, elements);
  }
  int bits = 8 * static_cast<int>(size_of(dtype));
  if (dtype == DType::int4 || dtype == DType::uint4) bits = 4;
  if (dtype == DType::int2) bits = 2;
  const int64_t size = divide_up(elements * bits, 8);
  require(std::ssize(data) == size, "it has {} bytes where {} {} needs {}", data.size(), dtype,
          value.shape, size);
  if (bits >= 8) return source.constant(data);
  return unpacked(source.constant(data), elements, bits, range_of(dtype).lowest < 0);
}

}  // namespace

void read_tensor(const schema::Model& model, const schema::Tensor& tensor, Source& source,
                 Value& value) {
  const schema::QuantizationParameters& quantization = or_defaults(tensor.quantization());
  source.charge(text(tensor.name()).size() +
                sizeof(int64_t) *
                    (size_t{1} * count(quantization.scale()) + count(quantization.zero_point())));
  value.name = text(tensor.name());
  read_shape(tensor, value);
  value.type.dtype = dtype_of(tensor.type());
  const std::span<const std::byte> data = data_of(model, tensor, source);
  if (is_integer(value.type.dtype)) read_quantization(quantization, !data.empty(), value);
  require_supported(!tensor.is_variable(), "tensors that keep state are not supported");
  require_supported(tensor.sparsity() == nullptr, "sparse constants are not supported");
  require_supported(tensor.external_buffer() == 0, "data in other files is not supported");
  if (!data.empty()) value.constant = read_constant(data, value, source);
}

}  // namespace veery::tflite
