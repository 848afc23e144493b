// Draws a disc, and prints the class that the demo model gives it: 0, the circle.
//
//   cc classify.c $(pkg-config --cflags --libs veery-tensorflowlite_c) && ./a.out ../shapes.tflite
#include <stdio.h>

#include "tflite/c/c_api.h"

enum { kSide = 48, kRadius = 20, kClasses = 5 };

int main(int argc, char** argv) {
  if (argc != 2) return fputs("usage: classify shapes.tflite\n", stderr), 2;

  uint8_t picture[kSide][kSide][3] = {0};
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) {
      const int dx = x - kSide / 2, dy = y - kSide / 2;
      if (dx * dx + dy * dy < kRadius * kRadius) picture[y][x][0] = 255;
    }
  }

  // Whichever call fails prints the cause.
  TfLiteModel* model = TfLiteModelCreateFromFile(argv[1]);
  if (model == NULL) return 1;
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
  TfLiteModelDelete(model);
  if (interpreter == NULL) return 1;

  TfLiteTensor* input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  const TfLiteTensor* output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  float scores[kClasses];
  const bool ran = TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk &&
                   TfLiteTensorCopyFromBuffer(input, picture, sizeof picture) == kTfLiteOk &&
                   TfLiteInterpreterInvoke(interpreter) == kTfLiteOk &&
                   TfLiteTensorCopyToBuffer(output, scores, sizeof scores) == kTfLiteOk;
  TfLiteInterpreterDelete(interpreter);
  if (!ran) return 1;

  int best = 0;
  for (int i = 1; i < kClasses; ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("class %d, score %.2f\n", best, scores[best]);
}
