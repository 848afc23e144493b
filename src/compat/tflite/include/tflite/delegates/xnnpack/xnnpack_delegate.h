// For programs that ask LiteRT for its XNNPACK kernels. Veery's own run in their place.
#ifndef VEERY_TFLITE_XNNPACK_DELEGATE_H
#define VEERY_TFLITE_XNNPACK_DELEGATE_H

#include "tflite/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TFLITE_XNNPACK_DELEGATE_FLAG_QS8 0x1
#define TFLITE_XNNPACK_DELEGATE_FLAG_QU8 0x2
#define TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16 0x4

// Only `num_threads` has an effect: the interpreter takes the larger of that and its own number.
typedef struct {  // NOLINT(modernize-use-using)
  int32_t num_threads;
  uint32_t runtime_flags;
  uint32_t flags;
  struct TfLiteXNNPackDelegateWeightsCache* weights_cache;
  bool handle_variable_ops;
  const char* weight_cache_file_path;
  int weight_cache_file_descriptor;
  void* weight_cache_provider;
  bool weight_cache_lock_memory;
} TfLiteXNNPackDelegateOptions;

// Zeroes the fields up to `weights_cache`, and leaves the others unset: a program compiled for an
// older LiteRT has no room for them.
TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void);
// `options` may be NULL.
TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions* options);
void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate);

#ifdef __cplusplus
}
#endif
#endif
