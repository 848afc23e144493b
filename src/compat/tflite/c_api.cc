// The functions of c_api.h for models, options and interpreters.
#include "tflite/c/c_api.h"

#include <new>

#include "interpreter.h"

using veery::compat::index_at;
using veery::compat::refuse;
using veery::compat::Reporter;

const char* TfLiteVersion() {
  static const std::string kVersion = "2.19.0+veery." + std::string(veery::version());
  return kVersion.c_str();
}

const char* TfLiteExtensionApisVersion() { return TfLiteVersion(); }

int TfLiteSchemaVersion() { return 3; }

TfLiteModel* TfLiteModelCreate(const void* data, size_t size) {
  return TfLiteModelCreateWithErrorReporter(data, size, nullptr, nullptr);
}

TfLiteModel* TfLiteModelCreateWithErrorReporter(const void* data, size_t size,
                                                TfLiteReporterFunction reporter, void* user_data) {
  return Reporter{reporter, user_data}.guard_pointer([&] {
    if (data == nullptr) refuse("the model's data is NULL");
    return new TfLiteModel{veery::Model::from_bytes({static_cast<const std::byte*>(data), size})};
  });
}

TfLiteModel* TfLiteModelCreateFromFile(const char* path) {
  return TfLiteModelCreateFromFileWithErrorReporter(path, nullptr, nullptr);
}

TfLiteModel* TfLiteModelCreateFromFileWithErrorReporter(const char* path,
                                                        TfLiteReporterFunction reporter,
                                                        void* user_data) {
  return Reporter{reporter, user_data}.guard_pointer([&] {
    if (path == nullptr) refuse("the model's path is NULL");
    return new TfLiteModel{veery::Model::load(path)};
  });
}

void TfLiteModelDelete(TfLiteModel* model) { delete model; }

TfLiteInterpreterOptions* TfLiteInterpreterOptionsCreate() {
  return new (std::nothrow) TfLiteInterpreterOptions;
}

TfLiteInterpreterOptions* TfLiteInterpreterOptionsCopy(const TfLiteInterpreterOptions* options) {
  return options->reporter.guard_pointer([&] { return new TfLiteInterpreterOptions(*options); });
}

void TfLiteInterpreterOptionsDelete(TfLiteInterpreterOptions* options) { delete options; }

void TfLiteInterpreterOptionsSetNumThreads(TfLiteInterpreterOptions* options, int32_t threads) {
  options->threads = threads;
}

void TfLiteInterpreterOptionsAddDelegate(TfLiteInterpreterOptions* options,
                                         TfLiteOpaqueDelegate* delegate) {
  options->delegates.push_back(delegate);
}

void TfLiteInterpreterOptionsSetErrorReporter(TfLiteInterpreterOptions* options,
                                              TfLiteReporterFunction reporter, void* user_data) {
  options->reporter = {reporter, user_data};
}

void TfLiteInterpreterOptionsAddOperator(TfLiteInterpreterOptions* options, TfLiteOperator* op) {
  options->operators.push_back(op);
}

TfLiteStatus TfLiteInterpreterOptionsEnableCancellation(TfLiteInterpreterOptions* options,
                                                        bool enable) {
  options->cancellable = enable;
  return kTfLiteOk;
}

TfLiteInterpreter* TfLiteInterpreterCreate(const TfLiteModel* model,
                                           const TfLiteInterpreterOptions* options) {
  const TfLiteInterpreterOptions defaults;
  const TfLiteInterpreterOptions& chosen = options != nullptr ? *options : defaults;
  return chosen.reporter.guard_pointer([&] {
    if (model == nullptr) refuse("the model is NULL");
    return new TfLiteInterpreter(model->model, chosen);
  });
}

void TfLiteInterpreterDelete(TfLiteInterpreter* interpreter) { delete interpreter; }

int32_t TfLiteInterpreterGetInputTensorCount(const TfLiteInterpreter* interpreter) {
  return static_cast<int32_t>(interpreter->input_indices().size());
}

const int* TfLiteInterpreterInputTensorIndices(const TfLiteInterpreter* interpreter) {
  return interpreter->input_indices().data();
}

TfLiteTensor* TfLiteInterpreterGetInputTensor(const TfLiteInterpreter* interpreter,
                                              int32_t position) {
  return interpreter->reporter().guard_pointer([&] {
    return &interpreter->main().tensor(index_at(interpreter->input_indices(), position, "input"));
  });
}

int32_t TfLiteInterpreterGetOutputTensorCount(const TfLiteInterpreter* interpreter) {
  return static_cast<int32_t>(interpreter->output_indices().size());
}

const int* TfLiteInterpreterOutputTensorIndices(const TfLiteInterpreter* interpreter) {
  return interpreter->output_indices().data();
}

const TfLiteTensor* TfLiteInterpreterGetOutputTensor(const TfLiteInterpreter* interpreter,
                                                     int32_t position) {
  return interpreter->reporter().guard_pointer([&] {
    return &interpreter->main().tensor(index_at(interpreter->output_indices(), position, "output"));
  });
}

TfLiteTensor* TfLiteInterpreterGetTensor(const TfLiteInterpreter* interpreter, int index) {
  // Nothing is reported: counting up to the first NULL is the only way to list the tensors.
  if (!interpreter->main().has_tensor(index)) return nullptr;
  return interpreter->reporter().guard_pointer([&] { return &interpreter->main().tensor(index); });
}

TfLiteStatus TfLiteInterpreterResizeInputTensor(TfLiteInterpreter* interpreter, int32_t position,
                                                const int* dims, int32_t rank) {
  return interpreter->reporter().guard([&] {
    interpreter->main().resize(index_at(interpreter->input_indices(), position, "input"),
                               veery::compat::to_shape(dims, rank), /*strict=*/false);
  });
}

TfLiteStatus TfLiteInterpreterAllocateTensors(TfLiteInterpreter* interpreter) {
  return interpreter->reporter().guard([&] { interpreter->main().allocate(); });
}

TfLiteStatus TfLiteInterpreterInvoke(TfLiteInterpreter* interpreter) {
  return interpreter->reporter().guard([&] { interpreter->main().invoke(); });
}

TfLiteStatus TfLiteInterpreterCancel(const TfLiteInterpreter* interpreter) {
  return interpreter->reporter().guard([&] { interpreter->cancel(); });
}
