#include "frontends/tflite/tensors.h"

#include "frontends/tflite/constants.h"
#include "frontends/tflite/quantization.h"
#include "graph/types.h"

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

// Its own quantization is not read, so tensors that name each other cannot recurse.
std::vector<float> numbers_of(Buffers& buffers, const schema::Tensor& tensor) {
  Value value;
  read_shape(tensor, value);
  value.type.dtype = dtype_of(tensor.type());
  const StoredBytes data = buffers.of(tensor);
  require_supported(
      !data.bytes.empty() && (is_float(value.type.dtype) || is_integer(value.type.dtype)),
      "its scales and zero points must be constant numbers");
  data.source.charge(value.shape.element_count() * sizeof(int64_t));
  const auto elements = read_constant(data, value, tensor.sparsity())->load();
  return real_values({&value.type, value.shape, elements->data()});
}

}  // namespace

void read_tensor(Buffers& buffers, const schema::SubGraph& subgraph, Value& value) {
  const schema::Tensor& tensor = *subgraph.tensors()->Get(value.index);
  const schema::QuantizationParameters& quantization = or_defaults(tensor.quantization());
  buffers.source().charge(text(tensor.name()).size() +
                          sizeof(int64_t) * (size_t{1} * count(quantization.scale()) +
                                             count(quantization.zero_point())));
  value.name = text(tensor.name());
  read_shape(tensor, value);
  value.type.dtype = dtype_of(tensor.type());
  const StoredBytes data = buffers.of(tensor);
  // A sparse constant of nothing but zeros has no bytes.
  const bool has_data = !data.bytes.empty() || tensor.sparsity() != nullptr;
  const auto read_numbers = [&](int index) {
    return numbers_of(buffers, entry(subgraph.tensors(), index, "tensor"));
  };
  if (is_integer(value.type.dtype)) read_quantization(quantization, has_data, read_numbers, value);
  if (tensor.sparsity() != nullptr) {
    value.constant = read_constant(data, value, tensor.sparsity());
  } else if (has_data) {
    auto& shared = buffers.shared_constant(data, value.type.dtype, value.shape.element_count());
    if (!shared) shared = read_constant(data, value, nullptr);
    value.constant = shared;
  }
}

}  // namespace veery::tflite
