// Custom operators that see no struct's layout, for TfLiteInterpreterOptionsAddOperator. The
// functions mean what those of TfLiteRegistration, TfLiteContext and TfLiteTensor do.
#ifndef VEERY_TFLITE_C_API_OPAQUE_H
#define VEERY_TFLITE_C_API_OPAQUE_H

#include "tflite/c/c_api.h"
#include "tflite/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

// `user_data` goes to the functions that are set "WithData". The second name is that of 2.17.
TfLiteOperator* TfLiteOperatorCreate(TfLiteBuiltinOperator code, const char* custom_name,
                                     int version, void* user_data);
TfLiteOperator* TfLiteOperatorCreateWithData(TfLiteBuiltinOperator code, const char* custom_name,
                                             int version, void* user_data);
void TfLiteOperatorDelete(TfLiteOperator* op);
TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator* op);
const char* TfLiteOperatorGetCustomName(const TfLiteOperator* op);
int TfLiteOperatorGetVersion(const TfLiteOperator* op);
void* TfLiteOperatorGetUserData(const TfLiteOperator* op);

void TfLiteOperatorSetInit(TfLiteOperator* op,
                           void* (*init)(TfLiteOpaqueContext*, const char*, size_t));
void TfLiteOperatorSetFree(TfLiteOperator* op, void (*free)(TfLiteOpaqueContext*, void*));
void TfLiteOperatorSetPrepare(TfLiteOperator* op,
                              TfLiteStatus (*prepare)(TfLiteOpaqueContext*, TfLiteOpaqueNode*));
void TfLiteOperatorSetInvoke(TfLiteOperator* op,
                             TfLiteStatus (*invoke)(TfLiteOpaqueContext*, TfLiteOpaqueNode*));
TfLiteStatus TfLiteOperatorSetInitWithData(TfLiteOperator* op,
                                           void* (*init)(void*, TfLiteOpaqueContext*, const char*,
                                                         size_t));
TfLiteStatus TfLiteOperatorSetFreeWithData(TfLiteOperator* op,
                                           void (*free)(void*, TfLiteOpaqueContext*, void*));
TfLiteStatus TfLiteOperatorSetPrepareWithData(TfLiteOperator* op,
                                              TfLiteStatus (*prepare)(void*, TfLiteOpaqueContext*,
                                                                      TfLiteOpaqueNode*));
TfLiteStatus TfLiteOperatorSetInvokeWithData(TfLiteOperator* op,
                                             TfLiteStatus (*invoke)(void*, TfLiteOpaqueContext*,
                                                                    TfLiteOpaqueNode*));

int TfLiteOpaqueNodeNumberOfInputs(const TfLiteOpaqueNode* node);
int TfLiteOpaqueNodeNumberOfOutputs(const TfLiteOpaqueNode* node);
// NULL for an omitted input, or past the last.
const TfLiteOpaqueTensor* TfLiteOpaqueNodeGetInput(const TfLiteOpaqueContext* context,
                                                   const TfLiteOpaqueNode* node, int position);
TfLiteOpaqueTensor* TfLiteOpaqueNodeGetOutput(TfLiteOpaqueContext* context,
                                              const TfLiteOpaqueNode* node, int position);
void* TfLiteOpaqueNodeGetUserData(const TfLiteOpaqueNode* node);
TfLiteStatus TfLiteOpaqueNodeGetCustomInitialData(const TfLiteOpaqueNode* node, const void** data,
                                                  int* size);

TfLiteStatus TfLiteOpaqueContextResizeTensor(TfLiteOpaqueContext* context,
                                             TfLiteOpaqueTensor* tensor, TfLiteIntArray* dims);
void TfLiteOpaqueContextReportError(TfLiteOpaqueContext* context, const char* format, ...);
void TfLiteOpaqueContextReportErrorVa(TfLiteOpaqueContext* context, const char* format,
                                      va_list args);

TfLiteType TfLiteOpaqueTensorType(const TfLiteOpaqueTensor* tensor);
int32_t TfLiteOpaqueTensorNumDims(const TfLiteOpaqueTensor* tensor);
int32_t TfLiteOpaqueTensorDim(const TfLiteOpaqueTensor* tensor, int32_t axis);
size_t TfLiteOpaqueTensorByteSize(const TfLiteOpaqueTensor* tensor);
void* TfLiteOpaqueTensorData(const TfLiteOpaqueTensor* tensor);
const char* TfLiteOpaqueTensorName(const TfLiteOpaqueTensor* tensor);
TfLiteQuantization TfLiteOpaqueTensorGetQuantization(const TfLiteOpaqueTensor* tensor);
TfLiteQuantizationParams TfLiteOpaqueTensorGetQuantizationParams(const TfLiteOpaqueTensor* tensor);
TfLiteStatus TfLiteOpaqueTensorCopyFromBuffer(TfLiteOpaqueTensor* tensor, const void* data,
                                              size_t size);
TfLiteStatus TfLiteOpaqueTensorCopyToBuffer(const TfLiteOpaqueTensor* tensor, void* data,
                                            size_t size);
// In `prepare`, for an output that `invoke` will resize.
void TfLiteOpaqueTensorSetAllocationTypeToDynamic(TfLiteOpaqueTensor* tensor);

// These also take an interpreter's TfLiteTensor, cast. Writing makes the tensor a vector.
int TfLiteOpaqueTensorGetStringCount(const TfLiteOpaqueTensor* tensor);
TfLiteStatus TfLiteOpaqueTensorGetString(const TfLiteOpaqueTensor* tensor, int index,
                                         const char** text, int* size);
TfLiteStatus TfLiteOpaqueTensorWriteStrings(TfLiteOpaqueTensor* tensor, const char* const* texts,
                                            int count, const int* sizes);
TfLiteStatus TfLiteOpaqueTensorWriteString(TfLiteOpaqueTensor* tensor, const char* text, int size);

#ifdef __cplusplus
}
#endif
#endif
