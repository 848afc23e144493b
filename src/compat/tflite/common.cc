// The arrays and tensor structs of common.h. Their memory is malloc's, since clients free it.
#include "tflite/c/common.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

namespace {

template <class Array>
Array* create_array(int size) {
  if (size < 0) return nullptr;
  auto* array = static_cast<Array*>(std::malloc(sizeof(Array) + size * sizeof(Array::data[0])));
  if (array != nullptr) array->size = size;
  return array;
}

bool owns_data(const TfLiteTensor& tensor) {
  return tensor.allocation_type == kTfLiteDynamic || tensor.allocation_type == kTfLitePersistentRo;
}

}  // namespace

size_t TfLiteIntArrayGetSizeInBytes(int size) {
  return sizeof(TfLiteIntArray) + size * sizeof(int);
}

TfLiteIntArray* TfLiteIntArrayCreate(int size) { return create_array<TfLiteIntArray>(size); }

TfLiteIntArray* TfLiteIntArrayCopy(const TfLiteIntArray* array) {
  TfLiteIntArray* copy = array != nullptr ? TfLiteIntArrayCreate(array->size) : nullptr;
  if (copy != nullptr) std::copy_n(array->data, array->size, copy->data);
  return copy;
}

int TfLiteIntArrayEqual(const TfLiteIntArray* a, const TfLiteIntArray* b) {
  if (a == nullptr || b == nullptr) return a == b;
  return TfLiteIntArrayEqualsArray(a, b->size, b->data);
}

int TfLiteIntArrayEqualsArray(const TfLiteIntArray* array, int size, const int data[]) {
  if (array == nullptr) return size == 0;
  return array->size == size && std::equal(data, data + size, array->data);
}

void TfLiteIntArrayFree(TfLiteIntArray* array) { std::free(array); }

TfLiteFloatArray* TfLiteFloatArrayCreate(int size) { return create_array<TfLiteFloatArray>(size); }

void TfLiteFloatArrayFree(TfLiteFloatArray* array) { std::free(array); }

const char* TfLiteTypeGetName(TfLiteType type) {
  static constexpr std::array kNames{
      "NOTYPE",     "FLOAT32",  "INT32",     "UINT8",   "INT64",         "STRING",
      "BOOL",       "INT16",    "COMPLEX64", "INT8",    "FLOAT16",       "FLOAT64",
      "COMPLEX128", "UINT64",   "RESOURCE",  "VARIANT", "UINT32",        "UINT16",
      "INT4",       "BFLOAT16", "INT2",      "UINT4",   "FLOAT8_E4M3FN", "FLOAT8_E5M2"};
  return static_cast<size_t>(type) < kNames.size() ? kNames[type] : "Unknown type";
}

void TfLiteQuantizationFree(TfLiteQuantization* quantization) {
  if (quantization->type == kTfLiteAffineQuantization && quantization->params != nullptr) {
    auto* affine = static_cast<TfLiteAffineQuantization*>(quantization->params);
    TfLiteFloatArrayFree(affine->scale);
    TfLiteIntArrayFree(affine->zero_point);
    std::free(affine);
  }
  *quantization = {};
}

void TfLiteTensorDataFree(TfLiteTensor* tensor) {
  if (tensor == nullptr) return;
  if (owns_data(*tensor)) std::free(tensor->data.data);
  tensor->data.data = nullptr;
}

void TfLiteTensorFree(TfLiteTensor* tensor) {
  if (tensor == nullptr) return;
  TfLiteTensorDataFree(tensor);
  TfLiteIntArrayFree(tensor->dims);
  TfLiteIntArrayFree(const_cast<TfLiteIntArray*>(tensor->dims_signature));
  tensor->dims_signature = tensor->dims = nullptr;
  TfLiteQuantizationFree(&tensor->quantization);
}

void TfLiteTensorReset(TfLiteType type, const char* name, TfLiteIntArray* dims,
                       TfLiteQuantizationParams params, char* data, size_t size,
                       TfLiteAllocationType allocation_type, const void* allocation,
                       bool is_variable, TfLiteTensor* tensor) {
  TfLiteTensorFree(tensor);
  tensor->type = type;
  tensor->name = name;
  tensor->dims = dims;
  tensor->params = params;
  tensor->data.raw = data;
  tensor->bytes = size;
  tensor->allocation_type = allocation_type;
  tensor->allocation = allocation;
  tensor->is_variable = is_variable;
}

TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t size, TfLiteTensor* tensor, bool preserve_data) {
  if (!owns_data(*tensor)) return kTfLiteOk;
  if (tensor->data.data == nullptr || size > tensor->bytes) {
    if (!preserve_data) TfLiteTensorDataFree(tensor);
    void* memory = std::realloc(tensor->data.data, std::max<size_t>(size, 1));
    if (memory == nullptr) return kTfLiteError;
    tensor->data.data = memory;
  }
  tensor->bytes = size;
  return kTfLiteOk;
}

TfLiteStatus TfLiteTensorRealloc(size_t size, TfLiteTensor* tensor) {
  return TfLiteTensorResizeMaybeCopy(size, tensor, true);
}
