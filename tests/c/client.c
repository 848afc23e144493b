#define _GNU_SOURCE
#include "client.h"

#include <dlfcn.h>

const char* model_path;
char reported[4096];

void report(void* user_data, const char* format, va_list args) {
  CHECK(user_data == reported);
  const size_t start = strlen(reported);
  vsnprintf(reported + start, sizeof reported - start, format, args);
  fprintf(stderr, "%s\n", reported + start);
}

TfLiteInterpreterOptions* new_options(void) {
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetErrorReporter(options, report, reported);
  return options;
}

TfLiteInterpreter* create(TfLiteInterpreterOptions* options) {
  TfLiteModel* model = TfLiteModelCreateFromFile(model_path);
  CHECK(model != NULL);
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  TfLiteModelDelete(model);
  TfLiteInterpreterOptionsDelete(options);
  return interpreter;
}

TfLiteInterpreter* allocated(TfLiteInterpreterOptions* options) {
  TfLiteInterpreter* interpreter = create(options);
  CHECK(interpreter != NULL);
  OK(TfLiteInterpreterAllocateTensors(interpreter));
  return interpreter;
}

TfLiteTensor* input(TfLiteInterpreter* interpreter, int position) {
  return TfLiteInterpreterGetInputTensor(interpreter, position);
}

const TfLiteTensor* output(TfLiteInterpreter* interpreter, int position) {
  return TfLiteInterpreterGetOutputTensor(interpreter, position);
}

bool holds(const TfLiteTensor* tensor, const void* data, size_t size) {
  char copy[256];
  return TfLiteTensorCopyToBuffer(tensor, copy, size) == kTfLiteOk && !memcmp(copy, data, size) &&
         tensor->bytes == size && !memcmp(tensor->data.raw, data, size);
}

bool has_shape(const TfLiteTensor* tensor, const int* dims, int rank) {
  bool same = TfLiteTensorNumDims(tensor) == rank;
  for (int axis = 0; same && axis < rank; ++axis)
    same = TfLiteTensorDim(tensor, axis) == dims[axis];
  return same && TfLiteIntArrayEqualsArray(tensor->dims, rank, dims);
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  char name[100];
  snprintf(name, sizeof name, "scenario_%s", argv[1]);
  void (*scenario)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, name);
  CHECK(scenario != NULL);
  model_path = argv[2];
  scenario();
}
