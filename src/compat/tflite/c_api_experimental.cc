#include "tflite/c/c_api_experimental.h"

#include "interpreter.h"

namespace {

int32_t index_or_none(const std::vector<int>& indices, int32_t position) {
  return position >= 0 && position < std::ssize(indices) ? indices[position] : -1;
}

}  // namespace

void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions* options, const char* name,
                                         const TfLiteRegistration* registration,
                                         int32_t min_version, int32_t /*max_version*/) {
  // The struct was shorter in older releases, and some bindings leave the other fields unset.
  options->registrations.push_back({.name = name,
                                    .version = min_version,
                                    .init = registration->init,
                                    .free = registration->free,
                                    .prepare = registration->prepare,
                                    .invoke = registration->invoke});
}

void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions* options,
                                          TfLiteBuiltinOperator code,
                                          const TfLiteRegistration* /*registration*/,
                                          int32_t /*min_version*/, int32_t /*max_version*/) {
  options->registrations.push_back({.code = code});
}

void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions* options, bool enable) {
  options->use_nnapi = enable;
}

void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions* /*options*/,
                                                       bool /*enable*/) {}

TfLiteInterpreter* TfLiteInterpreterCreateWithSelectedOps(const TfLiteModel* model,
                                                          const TfLiteInterpreterOptions* options) {
  return TfLiteInterpreterCreate(model, options);
}

TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter* interpreter,
                                                      TfLiteDelegate* delegate) {
  const TfLiteStatus status = interpreter->reporter().guard(
      [&] { const_cast<TfLiteInterpreter*>(interpreter)->apply(delegate); });
  return status == kTfLiteOk ? kTfLiteOk : kTfLiteDelegateError;
}

TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter* interpreter) {
  return interpreter->reporter().guard([&] { interpreter->reset_variables(); });
}

int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter* interpreter,
                                             int32_t position) {
  return index_or_none(interpreter->input_indices(), position);
}

int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter* interpreter,
                                              int32_t position) {
  return index_or_none(interpreter->output_indices(), position);
}

TfLiteStatus TfLiteInterpreterEnsureTensorDataIsReadable(TfLiteInterpreter* interpreter,
                                                         int index) {
  const TfLiteTensor* tensor = TfLiteInterpreterGetTensor(interpreter, index);
  return tensor != nullptr ? veery::compat::Subgraph::with_data(*tensor, [] {}) : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(TfLiteInterpreter* interpreter,
                                                           int index,
                                                           const TfLiteCustomAllocation* allocation,
                                                           int64_t /*flags*/) {
  return interpreter->reporter().guard([&] { interpreter->main().use_memory(index, *allocation); });
}
