#include "tensors.h"

#include <cstdlib>
#include <new>
#include <utility>

#include "packing.h"
#include "reporter.h"

namespace veery::compat {
namespace {

constexpr std::pair<DType, TfLiteType> kTypes[] = {
    {DType::float32, kTfLiteFloat32},     {DType::float16, kTfLiteFloat16},
    {DType::bfloat16, kTfLiteBFloat16},   {DType::float64, kTfLiteFloat64},
    {DType::int8, kTfLiteInt8},           {DType::int16, kTfLiteInt16},
    {DType::int32, kTfLiteInt32},         {DType::int64, kTfLiteInt64},
    {DType::uint8, kTfLiteUInt8},         {DType::uint16, kTfLiteUInt16},
    {DType::uint32, kTfLiteUInt32},       {DType::uint64, kTfLiteUInt64},
    {DType::int4, kTfLiteInt4},           {DType::uint4, kTfLiteUInt4},
    {DType::int2, kTfLiteInt2},           {DType::boolean, kTfLiteBool},
    {DType::complex64, kTfLiteComplex64}, {DType::complex128, kTfLiteComplex128},
    {DType::string, kTfLiteString},       {DType::resource, kTfLiteResource},
};

TfLiteType c_type(DType dtype) {
  const auto* found = std::ranges::find(kTypes, dtype, &std::pair<DType, TfLiteType>::first);
  return found != std::end(kTypes) ? found->second : kTfLiteNoType;
}

template <class T>
T* allocated(T* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

template <class Range>
TfLiteIntArray* to_int_array(const Range& values) {
  TfLiteIntArray* array = create_int_array(static_cast<int>(values.end() - values.begin()));
  std::ranges::copy(values, array->data);
  return array;
}

void set_quantization(TfLiteTensor& tensor, const TensorType& type) {
  const Quantization& source = type.quantization;
  if (!type.quantized() || source.block_size != 0) return;
  if (type.per_tensor()) tensor.params = {type.scale(), type.zero_point()};
  auto* affine = static_cast<TfLiteAffineQuantization*>(
      allocated(std::calloc(1, sizeof(TfLiteAffineQuantization))));
  tensor.quantization = {kTfLiteAffineQuantization, affine};
  affine->scale = allocated(TfLiteFloatArrayCreate(static_cast<int>(source.scales.size())));
  std::ranges::copy(source.scales, affine->scale->data);
  affine->zero_point = to_int_array(source.zero_points);
  affine->quantized_dimension = source.axis;
}

}  // namespace

CTensor::CTensor() : TfLiteTensor{.name = "", .buffer_handle = kTfLiteNullBufferHandle} {}

CTensor::CTensor(const TensorInfo& info) : CTensor() {
  type = c_type(info.type.dtype);
  name = info.name.c_str();
  allocation_type = is_packed(info.type.dtype) ? kTfLiteDynamic : kTfLiteArenaRw;
  set_shape(*this, info.shape);
  set_quantization(*this, info.type);
  if (std::ranges::count(info.shape_signature, -1) > 0) {
    dims_signature = to_int_array(info.shape_signature);
  }
}

CTensor::CTensor(CTensor&& other) noexcept
    : TfLiteTensor(std::exchange<TfLiteTensor>(other, TfLiteTensor{})) {}

std::string describe(const TfLiteTensor& tensor) {
  const bool named = tensor.name != nullptr && *tensor.name != '\0';
  return named ? "tensor '" + std::string(tensor.name) + "'" : "a tensor";
}

DType dtype_of(const TfLiteTensor& tensor) {
  const auto* found = std::ranges::find(kTypes, tensor.type, &std::pair<DType, TfLiteType>::second);
  if (found == std::end(kTypes)) {
    refuse(describe(tensor) + " cannot have type " + TfLiteTypeGetName(tensor.type));
  }
  return found->first;
}

Shape to_shape(const int* dims, int rank) {
  if (rank < 0 || (rank > 0 && dims == nullptr)) refuse("the list of dimensions is missing");
  constexpr double kMaxElements = 0x1p48;
  Shape shape;
  double elements = 1;
  for (const int dim : std::span(dims, rank)) {
    shape.push_back(dim);
    elements *= std::max(dim, 1);
  }
  if (elements > kMaxElements || std::ranges::any_of(shape, [](int64_t dim) { return dim < 0; })) {
    refuse("a tensor cannot have shape " + to_string(shape));
  }
  return shape;
}

Shape shape_of(const TfLiteTensor& tensor) {
  if (tensor.dims == nullptr) refuse(describe(tensor) + " has no dimensions");
  return to_shape(tensor.dims->data, tensor.dims->size);
}

TfLiteIntArray* create_int_array(int size) { return allocated(TfLiteIntArrayCreate(size)); }

void set_shape(TfLiteTensor& tensor, const Shape& shape) {
  if (tensor.dims != nullptr && tensor.dims->size == shape.rank()) {
    std::ranges::copy(shape, tensor.dims->data);
  } else {
    TfLiteIntArrayFree(std::exchange(tensor.dims, to_int_array(shape)));
  }
  if (tensor.type == kTfLiteString) return;
  const size_t bytes = c_byte_size(dtype_of(tensor), shape.element_count());
  if (tensor.allocation_type == kTfLiteDynamic && bytes > tensor.bytes)
    TfLiteTensorDataFree(&tensor);
  tensor.bytes = bytes;
}

void make_dynamic(TfLiteTensor& tensor) {
  if (tensor.allocation_type == kTfLiteDynamic) return;
  TfLiteTensorDataFree(&tensor);
  tensor.allocation_type = kTfLiteDynamic;
}

void show(TfLiteTensor& tensor, const TensorView& view) {
  set_shape(tensor, view.shape);
  tensor.data_is_stale = false;
  if (is_packed(view.dtype())) return pack(view, tensor);
  TfLiteTensorDataFree(&tensor);
  tensor.allocation_type = kTfLiteArenaRw;
  tensor.data.data = view.data;
}

void read(const TfLiteTensor& tensor, const TensorType& type,
          const std::function<void(const TensorView&)>& use) {
  if (tensor.type != c_type(type.dtype)) {
    refuse(describe(tensor) + " must be " + TfLiteTypeGetName(c_type(type.dtype)) + ", not " +
           TfLiteTypeGetName(tensor.type));
  }
  Shape shape = shape_of(tensor);
  if (type.dtype == DType::string && (shape.element_count() > 0 || tensor.data.data != nullptr)) {
    // Some bindings write a list of strings and leave its old length in the dimensions.
    const int count = string_count(tensor);
    if (count != shape.element_count() && shape.rank() > 1) {
      refuse(describe(tensor) + " has shape " + to_string(shape) + " but holds " +
             std::to_string(count) + " strings");
    }
    if (count != shape.element_count()) shape = {count};
  }
  const size_t bytes = c_byte_size(type.dtype, shape.element_count());
  if (bytes > 0 && (tensor.data.data == nullptr || tensor.bytes < bytes)) {
    refuse(describe(tensor) + " has too little data for its shape " + to_string(shape));
  }
  if (!is_packed(type.dtype)) return use({&type, shape, tensor.data.data});
  const Tensor unpacked(type, shape);
  unpack(tensor, unpacked.view());
  use(unpacked.view());
}

}  // namespace veery::compat
