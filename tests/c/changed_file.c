#include <unistd.h>

#include "client.h"

// The model adds 2000 ones, which are too many to be read with the rest of the file.
SCENARIO(file_is_truncated_after_creation) {
  TfLiteInterpreter* it = create(NULL);
  CHECK(truncate(model_path, 0) == 0);
  OK(TfLiteInterpreterAllocateTensors(it));
  memset(TfLiteTensorData(input(it, 0)), 0, TfLiteTensorByteSize(input(it, 0)));
  OK(TfLiteInterpreterInvoke(it));
  CHECK(((const float*)TfLiteTensorData(output(it, 0)))[1999] == 1);
  TfLiteInterpreterDelete(it);
}
