// The functions of c_api.h for tensors.
#include <cstring>

#include "subgraph.h"
#include "tflite/c/c_api.h"

namespace {

using veery::compat::describe;
using veery::compat::refuse;
using veery::compat::Subgraph;

void require_copyable(const TfLiteTensor& tensor, size_t size) {
  if (size != tensor.bytes) {
    refuse(describe(tensor) + " has " + std::to_string(tensor.bytes) + " bytes, not " +
           std::to_string(size));
  }
  if (size > 0 && tensor.data.data == nullptr) {
    refuse(describe(tensor) + " has no memory: call AllocateTensors first");
  }
}

}  // namespace

TfLiteType TfLiteTensorType(const TfLiteTensor* tensor) { return tensor->type; }

int32_t TfLiteTensorNumDims(const TfLiteTensor* tensor) {
  return tensor->dims != nullptr ? tensor->dims->size : -1;
}

int32_t TfLiteTensorDim(const TfLiteTensor* tensor, int32_t axis) {
  return axis >= 0 && axis < TfLiteTensorNumDims(tensor) ? tensor->dims->data[axis] : -1;
}

size_t TfLiteTensorByteSize(const TfLiteTensor* tensor) { return tensor->bytes; }

void* TfLiteTensorData(const TfLiteTensor* tensor) {
  Subgraph::with_data(*tensor, [&] { Subgraph::note_write(*tensor, /*lasting=*/true); });
  return tensor->data.data;
}

const char* TfLiteTensorName(const TfLiteTensor* tensor) { return tensor->name; }

TfLiteQuantizationParams TfLiteTensorQuantizationParams(const TfLiteTensor* tensor) {
  return tensor->params;
}

TfLiteStatus TfLiteTensorCopyFromBuffer(TfLiteTensor* tensor, const void* data, size_t size) {
  return Subgraph::with_data(*tensor, [&] {
    require_copyable(*tensor, size);
    Subgraph::note_write(*tensor, /*lasting=*/false);
    if (size > 0) std::memmove(tensor->data.data, data, size);
  });
}

TfLiteStatus TfLiteTensorCopyToBuffer(const TfLiteTensor* tensor, void* data, size_t size) {
  return Subgraph::with_data(*tensor, [&] {
    require_copyable(*tensor, size);
    if (size > 0) std::memmove(data, tensor->data.data, size);
  });
}
