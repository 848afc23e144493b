// A client of libtensorflowlite_c.so. test_c_api.py writes the models, and runs one scenario at a
// time. The scenarios use only what LiteRT's own library has too.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tflite/c/c_api_experimental.h"
#include "tflite/c/c_api_opaque.h"
#include "tflite/delegates/xnnpack/xnnpack_delegate.h"

#define CHECK(condition) \
  ((condition) ? (void)0 \
               : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))
#define OK(call) CHECK((call) == kTfLiteOk)
#define FAILS(call) CHECK((call) == kTfLiteError)
// Also checks that the error reporter got `text` during the call.
#define SAYS(text, condition) (reported[0] = 0, CHECK(condition), CHECK(strstr(reported, text)))

// An array and the number of its elements.
#define LIST(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)
// An array and the number of its bytes.
#define BYTES(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})

extern const char* model_path;
extern char reported[4096];

void report(void* user_data, const char* format, va_list args);
// With `report` as the error reporter.
TfLiteInterpreterOptions* new_options(void);
// Deletes the options and the model at once, as flutter-tflite does.
TfLiteInterpreter* create(TfLiteInterpreterOptions* options);
TfLiteInterpreter* allocated(TfLiteInterpreterOptions* options);
TfLiteTensor* input(TfLiteInterpreter* interpreter, int position);
const TfLiteTensor* output(TfLiteInterpreter* interpreter, int position);
bool holds(const TfLiteTensor* tensor, const void* data, size_t size);
bool has_shape(const TfLiteTensor* tensor, const int* dims, int rank);

// Defines a function that the program runs when its name is the first argument.
#define SCENARIO(name) void scenario_##name(void)
