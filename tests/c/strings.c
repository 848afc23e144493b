// The model gathers elements 1 and 0 of a list of two strings.
#include "client.h"

// A count, three offsets, and the text.
static const char kGiven[] = "\2\0\0\0\20\0\0\0\22\0\0\0\25\0\0\0abcde";
static const char kSwapped[] = "\2\0\0\0\20\0\0\0\23\0\0\0\25\0\0\0cdeab";
enum { kSize = sizeof kGiven - 1 };

SCENARIO(strings_by_realloc) {
  TfLiteInterpreter* it = allocated(NULL);
  CHECK(TfLiteTensorType(input(it, 0)) == kTfLiteString && TfLiteTensorByteSize(input(it, 0)) == 0);
  OK(TfLiteTensorRealloc(kSize, input(it, 0)));
  OK(TfLiteTensorCopyFromBuffer(input(it, 0), kGiven, kSize));
  for (int run = 0; run < 2; ++run) {
    OK(TfLiteInterpreterInvoke(it));
    CHECK(holds(output(it, 0), kSwapped, kSize));
  }
  TfLiteInterpreterDelete(it);
}

// go-tflite frees and replaces the fields itself, and lends its own memory.
SCENARIO(strings_by_replacing_fields) {
  TfLiteInterpreter* it = allocated(NULL);
  TfLiteTensor* list = input(it, 0);
  for (int run = 0; run < 2; ++run) {
    if (list->allocation_type == kTfLiteDynamic) free(list->data.raw);
    free(list->dims);
    list->dims = memcpy(malloc(2 * sizeof(int)), BYTES(int, 1, 2));
    list->data.raw_const = run == 0 ? kGiven : kSwapped;
    list->bytes = kSize;
    list->allocation_type = kTfLiteMmapRo;
    OK(TfLiteInterpreterInvoke(it));
    CHECK(holds(output(it, 0), run == 0 ? kSwapped : kGiven, kSize));
  }
  TfLiteInterpreterDelete(it);
}

SCENARIO(strings_by_opaque_functions) {
  TfLiteInterpreter* it = allocated(NULL);
  const char* texts[] = {"a\0b", "", "unused"};
  OK(TfLiteOpaqueTensorWriteStrings((TfLiteOpaqueTensor*)input(it, 0), texts, 3, (int[]){3, 0, 6}));
  CHECK(has_shape(input(it, 0), LIST(int, 3)));
  OK(TfLiteInterpreterInvoke(it));
  const TfLiteOpaqueTensor* result = (const TfLiteOpaqueTensor*)output(it, 0);
  const char* text;
  int size;
  CHECK(TfLiteOpaqueTensorGetStringCount(result) == 2);
  OK(TfLiteOpaqueTensorGetString(result, 1, &text, &size));
  CHECK(size == 3 && !memcmp(text, "a\0b", 3));
  TfLiteInterpreterDelete(it);
}

SCENARIO(damaged_strings_are_refused) {
  TfLiteInterpreter* it = allocated(new_options());
  SAYS("no whole list", TfLiteInterpreterInvoke(it));
  TfLiteTensor* list = input(it, 0);
  OK(TfLiteTensorRealloc(kSize, list));
  const int wrong[] = {-1, -2, 1000, INT32_MAX, INT32_MIN};
  for (int word = 0; word < 4; ++word) {
    for (int i = 0; i < 5; ++i) {
      memcpy(list->data.raw, kGiven, kSize);
      list->data.i32[word] = wrong[i];
      SAYS("tensor 't0'", TfLiteInterpreterInvoke(it));
    }
  }
  memcpy(list->data.raw, kGiven, kSize);
  OK(TfLiteInterpreterInvoke(it));
  TfLiteInterpreterDelete(it);
}
