// An opaque context, node or tensor is the plain one, cast.
#include "tflite/c/c_api_opaque.h"

#include <new>

#include "custom_node.h"
#include "packing.h"
#include "subgraph.h"

namespace {

using veery::compat::Subgraph;

TfLiteContext* plain(const TfLiteOpaqueContext* context) {
  return reinterpret_cast<TfLiteContext*>(const_cast<TfLiteOpaqueContext*>(context));
}
const TfLiteNode* plain(const TfLiteOpaqueNode* node) {
  return reinterpret_cast<const TfLiteNode*>(node);
}
TfLiteTensor* plain(const TfLiteOpaqueTensor* tensor) {
  return reinterpret_cast<TfLiteTensor*>(const_cast<TfLiteOpaqueTensor*>(tensor));
}

TfLiteOpaqueContext* opaque(TfLiteContext* context) {
  return reinterpret_cast<TfLiteOpaqueContext*>(context);
}
TfLiteOpaqueNode* opaque(TfLiteNode* node) { return reinterpret_cast<TfLiteOpaqueNode*>(node); }
template <class Other>
Other opaque(Other other) {
  return other;
}

// Makes `target` call `function` with `first`, and then its own arguments in their opaque form.
template <class Target, class Function, class... First>
TfLiteStatus set_function(Target& target, Function function, First... first) {
  target = nullptr;
  if (function != nullptr)
    target = [=](auto... rest) { return function(first..., opaque(rest)...); };
  return kTfLiteOk;
}

TfLiteOpaqueTensor* tensor_at(const TfLiteOpaqueContext* context, const TfLiteIntArray& indices,
                              int position) {
  if (position < 0 || position >= indices.size) return nullptr;
  return reinterpret_cast<TfLiteOpaqueTensor*>(
      plain(context)->GetTensor(plain(context), indices.data[position]));
}

}  // namespace

TfLiteOperator* TfLiteOperatorCreate(TfLiteBuiltinOperator code, const char* custom_name,
                                     int version, void* user_data) {
  return new (std::nothrow)
      TfLiteOperator{code, custom_name != nullptr ? custom_name : "", version, user_data};
}

TfLiteOperator* TfLiteOperatorCreateWithData(TfLiteBuiltinOperator code, const char* custom_name,
                                             int version, void* user_data) {
  return TfLiteOperatorCreate(code, custom_name, version, user_data);
}

void TfLiteOperatorDelete(TfLiteOperator* op) { delete op; }

TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator* op) { return op->code; }

const char* TfLiteOperatorGetCustomName(const TfLiteOperator* op) {
  return op->name.empty() ? nullptr : op->name.c_str();
}

int TfLiteOperatorGetVersion(const TfLiteOperator* op) { return op != nullptr ? op->version : -1; }

void* TfLiteOperatorGetUserData(const TfLiteOperator* op) {
  return op != nullptr ? op->user_data : nullptr;
}

void TfLiteOperatorSetInit(TfLiteOperator* op,
                           void* (*init)(TfLiteOpaqueContext*, const char*, size_t)) {
  set_function(op->init, init);
}

void TfLiteOperatorSetFree(TfLiteOperator* op, void (*free)(TfLiteOpaqueContext*, void*)) {
  set_function(op->free, free);
}

void TfLiteOperatorSetPrepare(TfLiteOperator* op,
                              TfLiteStatus (*prepare)(TfLiteOpaqueContext*, TfLiteOpaqueNode*)) {
  set_function(op->prepare, prepare);
}

void TfLiteOperatorSetInvoke(TfLiteOperator* op,
                             TfLiteStatus (*invoke)(TfLiteOpaqueContext*, TfLiteOpaqueNode*)) {
  set_function(op->invoke, invoke);
}

TfLiteStatus TfLiteOperatorSetInitWithData(TfLiteOperator* op,
                                           void* (*init)(void*, TfLiteOpaqueContext*, const char*,
                                                         size_t)) {
  return set_function(op->init, init, op->user_data);
}

TfLiteStatus TfLiteOperatorSetFreeWithData(TfLiteOperator* op,
                                           void (*free)(void*, TfLiteOpaqueContext*, void*)) {
  return set_function(op->free, free, op->user_data);
}

TfLiteStatus TfLiteOperatorSetPrepareWithData(TfLiteOperator* op,
                                              TfLiteStatus (*prepare)(void*, TfLiteOpaqueContext*,
                                                                      TfLiteOpaqueNode*)) {
  return set_function(op->prepare, prepare, op->user_data);
}

TfLiteStatus TfLiteOperatorSetInvokeWithData(TfLiteOperator* op,
                                             TfLiteStatus (*invoke)(void*, TfLiteOpaqueContext*,
                                                                    TfLiteOpaqueNode*)) {
  return set_function(op->invoke, invoke, op->user_data);
}

int TfLiteOpaqueNodeNumberOfInputs(const TfLiteOpaqueNode* node) {
  return plain(node)->inputs->size;
}

int TfLiteOpaqueNodeNumberOfOutputs(const TfLiteOpaqueNode* node) {
  return plain(node)->outputs->size;
}

const TfLiteOpaqueTensor* TfLiteOpaqueNodeGetInput(const TfLiteOpaqueContext* context,
                                                   const TfLiteOpaqueNode* node, int position) {
  return tensor_at(context, *plain(node)->inputs, position);
}

TfLiteOpaqueTensor* TfLiteOpaqueNodeGetOutput(TfLiteOpaqueContext* context,
                                              const TfLiteOpaqueNode* node, int position) {
  return tensor_at(context, *plain(node)->outputs, position);
}

void* TfLiteOpaqueNodeGetUserData(const TfLiteOpaqueNode* node) { return plain(node)->user_data; }

TfLiteStatus TfLiteOpaqueNodeGetCustomInitialData(const TfLiteOpaqueNode* node, const void** data,
                                                  int* size) {
  *data = plain(node)->custom_initial_data;
  *size = plain(node)->custom_initial_data_size;
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueContextResizeTensor(TfLiteOpaqueContext* context,
                                             TfLiteOpaqueTensor* tensor, TfLiteIntArray* dims) {
  return plain(context)->ResizeTensor(plain(context), plain(tensor), dims);
}

void TfLiteOpaqueContextReportError(TfLiteOpaqueContext* context, const char* format, ...) {
  va_list args;
  va_start(args, format);
  TfLiteOpaqueContextReportErrorVa(context, format, args);
  va_end(args);
}

void TfLiteOpaqueContextReportErrorVa(TfLiteOpaqueContext* context, const char* format,
                                      va_list args) {
  veery::compat::reporter_of(*plain(context)).report(format, args);
}

TfLiteType TfLiteOpaqueTensorType(const TfLiteOpaqueTensor* tensor) { return plain(tensor)->type; }

int32_t TfLiteOpaqueTensorNumDims(const TfLiteOpaqueTensor* tensor) {
  return TfLiteTensorNumDims(plain(tensor));
}

int32_t TfLiteOpaqueTensorDim(const TfLiteOpaqueTensor* tensor, int32_t axis) {
  return TfLiteTensorDim(plain(tensor), axis);
}

size_t TfLiteOpaqueTensorByteSize(const TfLiteOpaqueTensor* tensor) { return plain(tensor)->bytes; }

void* TfLiteOpaqueTensorData(const TfLiteOpaqueTensor* tensor) {
  return tensor != nullptr ? TfLiteTensorData(plain(tensor)) : nullptr;
}

const char* TfLiteOpaqueTensorName(const TfLiteOpaqueTensor* tensor) { return plain(tensor)->name; }

TfLiteQuantization TfLiteOpaqueTensorGetQuantization(const TfLiteOpaqueTensor* tensor) {
  return plain(tensor)->quantization;
}

TfLiteQuantizationParams TfLiteOpaqueTensorGetQuantizationParams(const TfLiteOpaqueTensor* tensor) {
  return plain(tensor)->params;
}

TfLiteStatus TfLiteOpaqueTensorCopyFromBuffer(TfLiteOpaqueTensor* tensor, const void* data,
                                              size_t size) {
  return TfLiteTensorCopyFromBuffer(plain(tensor), data, size);
}

TfLiteStatus TfLiteOpaqueTensorCopyToBuffer(const TfLiteOpaqueTensor* tensor, void* data,
                                            size_t size) {
  return TfLiteTensorCopyToBuffer(plain(tensor), data, size);
}

void TfLiteOpaqueTensorSetAllocationTypeToDynamic(TfLiteOpaqueTensor* tensor) {
  veery::compat::make_dynamic(*plain(tensor));
}

int TfLiteOpaqueTensorGetStringCount(const TfLiteOpaqueTensor* tensor) {
  int count = 0;
  Subgraph::with_data(*plain(tensor), [&] { count = veery::compat::string_count(*plain(tensor)); });
  return count;
}

TfLiteStatus TfLiteOpaqueTensorGetString(const TfLiteOpaqueTensor* tensor, int index,
                                         const char** text, int* size) {
  return Subgraph::with_data(*plain(tensor), [&] {
    const std::string_view found = veery::compat::string_at(*plain(tensor), index);
    *text = found.data();
    *size = static_cast<int>(found.size());
  });
}

TfLiteStatus TfLiteOpaqueTensorWriteStrings(TfLiteOpaqueTensor* tensor, const char* const* texts,
                                            int count, const int* sizes) {
  return Subgraph::with_data(*plain(tensor), [&] {
    if (plain(tensor)->type != kTfLiteString) {
      veery::compat::refuse(veery::compat::describe(*plain(tensor)) + " cannot hold strings");
    }
    std::vector<std::string_view> strings;
    for (int i = 0; i < count; ++i) strings.emplace_back(texts[i], static_cast<uint32_t>(sizes[i]));
    veery::compat::pack_strings(strings, *plain(tensor));
    veery::compat::set_shape(*plain(tensor), {std::ssize(strings)});
  });
}

TfLiteStatus TfLiteOpaqueTensorWriteString(TfLiteOpaqueTensor* tensor, const char* text, int size) {
  return TfLiteOpaqueTensorWriteStrings(tensor, &text, 1, &size);
}
