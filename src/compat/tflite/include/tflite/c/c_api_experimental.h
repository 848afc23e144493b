// The functions of LiteRT's experimental C interface that programs use.
#ifndef VEERY_TFLITE_C_API_EXPERIMENTAL_H
#define VEERY_TFLITE_C_API_EXPERIMENTAL_H

#include "tflite/c/c_api.h"
#include "tflite/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

// One registration serves every version of an operator. One that Veery computes itself stays
// Veery's.
void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions* options, const char* name,
                                         const TfLiteRegistration* registration,
                                         int32_t min_version, int32_t max_version);
// Veery computes every builtin operator itself, and tells the error reporter so.
void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions* options,
                                          TfLiteBuiltinOperator code,
                                          const TfLiteRegistration* registration,
                                          int32_t min_version, int32_t max_version);
// As with LiteRT on Linux, the model runs without NNAPI. The error reporter is told.
void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions* options, bool enable);
// Has no effect, since no delegate runs that could fail.
void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions* options,
                                                       bool enable);

// The same as TfLiteInterpreterCreate.
TfLiteInterpreter* TfLiteInterpreterCreateWithSelectedOps(const TfLiteModel* model,
                                                          const TfLiteInterpreterOptions* options);
// kTfLiteDelegateError unless the delegate is from TfLiteXNNPackDelegateCreate, and for one that
// asks for more threads after the first allocation.
TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter* interpreter,
                                                      TfLiteDelegate* delegate);
// Zeroes the state of recurrent operators. Resource variables keep their values.
TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter* interpreter);
int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter* interpreter,
                                             int32_t position);
int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter* interpreter,
                                              int32_t position);
// Brings the fields of an intermediate tensor up to date.
TfLiteStatus TfLiteInterpreterEnsureTensorDataIsReadable(TfLiteInterpreter* interpreter, int index);
// Each run copies an input from that memory, or an output to it. `flags` is ignored.
TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(TfLiteInterpreter* interpreter,
                                                           int index,
                                                           const TfLiteCustomAllocation* allocation,
                                                           int64_t flags);
TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner* runner);

#ifdef __cplusplus
}
#endif
#endif
