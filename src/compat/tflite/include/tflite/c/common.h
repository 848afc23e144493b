// The structs that custom operators and some language bindings reach into, in LiteRT's layout.
#ifndef VEERY_TFLITE_COMMON_H
#define VEERY_TFLITE_COMMON_H

#include <stdbool.h>
#include <stddef.h>

#include "tflite/c/c_api_types.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using)
typedef struct TfLiteContext TfLiteContext;
typedef struct TfLiteRegistration TfLiteRegistration;

// Arrays, and everything else that a tensor owns, come from malloc.
typedef struct TfLiteIntArray {
  int size;
  int data[];
} TfLiteIntArray;

typedef struct TfLiteFloatArray {
  int size;
  float data[];
} TfLiteFloatArray;

typedef enum TfLiteQuantizationType {
  kTfLiteNoQuantization = 0,
  kTfLiteAffineQuantization = 1,
} TfLiteQuantizationType;

typedef struct TfLiteAffineQuantization {
  TfLiteFloatArray* scale;
  TfLiteIntArray* zero_point;
  int32_t quantized_dimension;
} TfLiteAffineQuantization;

typedef struct TfLiteQuantization {
  TfLiteQuantizationType type;
  void* params;  // A TfLiteAffineQuantization, or NULL.
} TfLiteQuantization;

typedef union TfLitePtrUnion {
  void* data;
  char* raw;
  const char* raw_const;
  bool* b;
  float* f;
  double* f64;
  int8_t* int8;
  int16_t* i16;
  int32_t* i32;
  int64_t* i64;
  uint8_t* uint8;
  uint16_t* ui16;
  uint32_t* u32;
  uint64_t* u64;
} TfLitePtrUnion;

// Who owns a tensor's data.
typedef enum TfLiteAllocationType {
  kTfLiteMemNone = 0,
  kTfLiteMmapRo = 1,   // Someone else; it must not be written to.
  kTfLiteArenaRw = 2,  // The interpreter.
  kTfLiteArenaRwPersistent = 3,
  kTfLiteDynamic = 4,       // The tensor.
  kTfLitePersistentRo = 5,  // The tensor.
  kTfLiteCustom = 6,        // The caller.
} TfLiteAllocationType;

typedef int TfLiteBufferHandle;
enum { kTfLiteNullBufferHandle = -1, kTfLiteOptionalTensor = -1 };

struct TfLiteTensor {
  TfLiteType type;
  TfLitePtrUnion data;
  TfLiteIntArray* dims;
  TfLiteQuantizationParams params;
  TfLiteAllocationType allocation_type;
  size_t bytes;
  const void* allocation;
  const char* name;
  TfLiteDelegate* delegate;
  TfLiteBufferHandle buffer_handle;
  bool data_is_stale;  // The functions that read a tensor first bring it up to date.
  bool is_variable;
  TfLiteQuantization quantization;
  struct TfLiteSparsity* sparsity;       // Always NULL: sparse constants are read as dense ones.
  const TfLiteIntArray* dims_signature;  // With -1 for each free dimension; NULL if none is.
};

typedef struct TfLiteCustomAllocation {
  void* data;
  size_t bytes;
} TfLiteCustomAllocation;

// The arrays hold indices into the context's tensors, or kTfLiteOptionalTensor.
typedef struct TfLiteNode {
  TfLiteIntArray* inputs;
  TfLiteIntArray* outputs;
  TfLiteIntArray* intermediates;
  TfLiteIntArray* temporaries;
  void* user_data;  // What the registration's `init` returned.
  void* builtin_data;
  const void* custom_initial_data;
  int custom_initial_data_size;
  TfLiteDelegate* delegate;
  bool might_have_side_effect;
} TfLiteNode;

// What an operator's functions can reach. It shows a graph of that one node.
struct TfLiteContext {
  size_t tensors_size;
  TfLiteStatus (*GetExecutionPlan)(TfLiteContext* context, TfLiteIntArray** plan);
  TfLiteTensor* tensors;
  void* impl_;
  // Takes ownership of `dims`.
  TfLiteStatus (*ResizeTensor)(TfLiteContext* context, TfLiteTensor* tensor, TfLiteIntArray* dims);
  void (*ReportError)(TfLiteContext* context, const char* format, ...);
  // May move `tensors`.
  TfLiteStatus (*AddTensors)(TfLiteContext* context, int count, int* first_index);
  TfLiteStatus (*GetNodeAndRegistration)(TfLiteContext* context, int index, TfLiteNode** node,
                                         TfLiteRegistration** registration);
  void* for_delegates_1;
  int recommended_num_threads;
  struct TfLiteExternalContext* (*GetExternalContext)(TfLiteContext* context, int type);
  void (*SetExternalContext)(TfLiteContext* context, int type, struct TfLiteExternalContext* value);
  bool allow_fp32_relax_to_fp16;
  void* profiler;
  void* for_microcontrollers[5];
  void* for_delegates_2;
  TfLiteTensor* (*GetTensor)(const TfLiteContext* context, int index);
  void* for_microcontrollers_2;
  // These three always fail.
  TfLiteStatus (*GetModelMetadata)(const TfLiteContext* context, const char* name,
                                   const char** data, size_t* size);
  TfLiteStatus (*AcquireSubgraphContext)(TfLiteContext* context, int index, TfLiteContext** other);
  TfLiteStatus (*ReleaseSubgraphContext)(TfLiteContext* context, int index);
};

// Veery reads the first four fields, of which only `invoke` is required.
struct TfLiteRegistration {
  // With the node's custom options. Each allocation also makes, prepares and frees a trial node.
  void* (*init)(TfLiteContext* context, const char* options, size_t size);
  void (*free)(TfLiteContext* context, void* user_data);
  // Before the first `invoke`, and when an input's shape has changed. It resizes the outputs.
  TfLiteStatus (*prepare)(TfLiteContext* context, TfLiteNode* node);
  TfLiteStatus (*invoke)(TfLiteContext* context, TfLiteNode* node);
  const char* (*profiling_string)(const TfLiteContext* context, const TfLiteNode* node);
  int32_t builtin_code;
  const char* custom_name;
  int version;
  TfLiteOperator* registration_external;
  struct TfLiteAsyncKernel* (*async_kernel)(TfLiteContext* context, TfLiteNode* node);
  uint64_t inplace_operator;
};

struct TfLiteDelegate {
  void* data_;
  TfLiteStatus (*Prepare)(TfLiteContext* context, TfLiteDelegate* delegate);
  TfLiteStatus (*CopyFromBufferHandle)(TfLiteContext* context, TfLiteDelegate* delegate,
                                       TfLiteBufferHandle handle, TfLiteTensor* tensor);
  TfLiteStatus (*CopyToBufferHandle)(TfLiteContext* context, TfLiteDelegate* delegate,
                                     TfLiteBufferHandle handle, TfLiteTensor* tensor);
  void (*FreeBufferHandle)(TfLiteContext* context, TfLiteDelegate* delegate,
                           TfLiteBufferHandle* handle);
  int64_t flags;
  struct TfLiteOpaqueDelegateBuilder* opaque_delegate_builder;
};
// NOLINTEND(modernize-use-using)

size_t TfLiteIntArrayGetSizeInBytes(int size);
TfLiteIntArray* TfLiteIntArrayCreate(int size);
TfLiteIntArray* TfLiteIntArrayCopy(const TfLiteIntArray* array);
int TfLiteIntArrayEqual(const TfLiteIntArray* a, const TfLiteIntArray* b);
int TfLiteIntArrayEqualsArray(const TfLiteIntArray* array, int size, const int data[]);
void TfLiteIntArrayFree(TfLiteIntArray* array);
TfLiteFloatArray* TfLiteFloatArrayCreate(int size);
void TfLiteFloatArrayFree(TfLiteFloatArray* array);

const char* TfLiteTypeGetName(TfLiteType type);
void TfLiteQuantizationFree(TfLiteQuantization* quantization);
// Frees the data if the tensor owns it.
void TfLiteTensorDataFree(TfLiteTensor* tensor);
// Frees all that the tensor owns, but not the struct.
void TfLiteTensorFree(TfLiteTensor* tensor);
// Frees the tensor and sets it anew. It takes ownership of `dims`.
void TfLiteTensorReset(TfLiteType type, const char* name, TfLiteIntArray* dims,
                       TfLiteQuantizationParams params, char* data, size_t size,
                       TfLiteAllocationType allocation_type, const void* allocation,
                       bool is_variable, TfLiteTensor* tensor);
// These two change the size of a tensor that owns its data, and leave any other alone.
TfLiteStatus TfLiteTensorRealloc(size_t size, TfLiteTensor* tensor);
TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t size, TfLiteTensor* tensor, bool preserve_data);

#define TF_LITE_KERNEL_LOG(context, ...) (context)->ReportError((context), __VA_ARGS__)
#define TF_LITE_ENSURE(context, condition)                                               \
  do {                                                                                   \
    if (!(condition)) {                                                                  \
      TF_LITE_KERNEL_LOG(context, "%s:%d: expected %s", __FILE__, __LINE__, #condition); \
      return kTfLiteError;                                                               \
    }                                                                                    \
  } while (0)
#define TF_LITE_ENSURE_EQ(context, a, b) TF_LITE_ENSURE(context, (a) == (b))
#define TF_LITE_ENSURE_TYPES_EQ TF_LITE_ENSURE_EQ
#define TF_LITE_ENSURE_STATUS(call)                       \
  do {                                                    \
    const TfLiteStatus tflite_status = (call);            \
    if (tflite_status != kTfLiteOk) return tflite_status; \
  } while (0)
#define TF_LITE_ENSURE_OK(context, call) TF_LITE_ENSURE_STATUS(call)

#ifdef __cplusplus
}
#endif
#endif
