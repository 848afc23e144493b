// The model is -Mine(-x) of a vector, where Mine's options are one byte, 3. Mine's second input is
// omitted.
#include "client.h"

typedef struct {
  int factor;
  int sums;  // The index of a tensor that lasts between runs.
} State;

static int inits, frees, prepares, threads;

static void* init(TfLiteContext* context, const char* options, size_t size) {
  CHECK(size == 1);
  State* state = malloc(sizeof *state);
  state->factor = options[0];
  OK(context->AddTensors(context, 1, &state->sums));
  ++inits;
  return state;
}

static void release(TfLiteContext* context, void* state) {
  free(state);
  ++frees;
}

static TfLiteTensor* at(TfLiteContext* context, const TfLiteIntArray* indices) {
  return &context->tensors[indices->data[0]];
}

static TfLiteStatus prepare(TfLiteContext* context, TfLiteNode* node) {
  ++prepares;
  threads = context->recommended_num_threads;
  CHECK(node->inputs->size == 2 && node->inputs->data[1] == kTfLiteOptionalTensor);
  CHECK(node->custom_initial_data_size == 1 && *(const char*)node->custom_initial_data == 3);
  const TfLiteTensor* x = at(context, node->inputs);
  if (x->dims->size != 1) {
    TF_LITE_KERNEL_LOG(context, "rank %d is too much", x->dims->size);
    return kTfLiteError;
  }
  TfLiteIntArrayFree(node->temporaries);
  node->temporaries = TfLiteIntArrayCreate(1);
  node->temporaries->data[0] = ((State*)node->user_data)->sums;
  TfLiteTensor* sums = at(context, node->temporaries);
  sums->type = kTfLiteFloat32;
  sums->allocation_type = kTfLiteArenaRwPersistent;
  TF_LITE_ENSURE_STATUS(context->ResizeTensor(context, sums, TfLiteIntArrayCopy(x->dims)));
  return context->ResizeTensor(context, at(context, node->outputs), TfLiteIntArrayCopy(x->dims));
}

// Adds the factor times x to the sums, which a first element of 0 clears.
static TfLiteStatus accumulate(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor* x = at(context, node->inputs);
  float* sums = at(context, node->temporaries)->data.f;
  TF_LITE_ENSURE(context, x->data.f[0] != -13);
  for (int i = 0; i < x->dims->data[0]; ++i) {
    sums[i] = (x->data.f[0] == 0 ? 0 : sums[i]) + ((State*)node->user_data)->factor * x->data.f[i];
    at(context, node->outputs)->data.f[i] = sums[i];
  }
  return kTfLiteOk;
}

static TfLiteStatus run(TfLiteInterpreter* it, const float* x, size_t count) {
  OK(TfLiteInterpreterResizeInputTensor(it, 0, LIST(int, count)));
  OK(TfLiteInterpreterAllocateTensors(it));
  OK(TfLiteTensorCopyFromBuffer(input(it, 0), x, count * sizeof *x));
  return TfLiteInterpreterInvoke(it);
}

static TfLiteInterpreterOptions* with(const char* name, TfLiteRegistration registration) {
  TfLiteInterpreterOptions* options = new_options();
  TfLiteInterpreterOptionsSetNumThreads(options, 2);
  TfLiteInterpreterOptionsAddCustomOp(options, name, &registration, 1, 1);
  return options;
}

SCENARIO(custom_operator) {
  TfLiteInterpreter* it =
      create(with("Mine", (TfLiteRegistration){init, release, prepare, accumulate}));
  OK(run(it, LIST(float, 0, 1)));
  const int first_prepares = prepares;
  OK(run(it, LIST(float, 1, 1)));
  CHECK(holds(output(it, 0), BYTES(float, 3, 6)) && prepares == first_prepares && threads == 2);
  SAYS("!= -13", run(it, LIST(float, 13, 1)) == kTfLiteError);
  OK(run(it, LIST(float, 0, 1, 2)));
  OK(run(it, LIST(float, 1, 1, 1)));
  CHECK(holds(output(it, 0), BYTES(float, 3, 6, 9)) && prepares > first_prepares);

  OK(TfLiteInterpreterResizeInputTensor(it, 0, LIST(int, 1, 1)));
  SAYS("rank 2 is too much", TfLiteInterpreterAllocateTensors(it) || TfLiteInterpreterInvoke(it));
  CHECK(inits == frees + 1);
  TfLiteInterpreterDelete(it);
  CHECK(inits == frees);
}

SCENARIO(custom_operator_sizes_outputs_on_allocation) {
  TfLiteInterpreter* it =
      create(with("Mine", (TfLiteRegistration){init, release, prepare, accumulate}));
  OK(TfLiteInterpreterResizeInputTensor(it, 0, LIST(int, 500)));
  OK(TfLiteInterpreterAllocateTensors(it));
  CHECK(has_shape(output(it, 0), LIST(int, 500)));
  const float* y = output(it, 0)->data.f;
  for (int round = 1; round < 3; ++round) {
    for (int i = 0; i < 500; ++i) input(it, 0)->data.f[i] = round * i;
    OK(TfLiteInterpreterInvoke(it));
    CHECK(y[499] == 3 * round * 499);
  }
  TfLiteInterpreterDelete(it);
}

SCENARIO(custom_operator_is_missing) {
  TfLiteInterpreter* it = create(with("Other", (TfLiteRegistration){.invoke = accumulate}));
  SAYS("Mine", TfLiteInterpreterAllocateTensors(it) == kTfLiteUnresolvedOps);
  FAILS(TfLiteInterpreterInvoke(it));
  TfLiteInterpreterDelete(it);
}

static TfLiteStatus make_dynamic(void* limit, TfLiteOpaqueContext* context,
                                 TfLiteOpaqueNode* node) {
  CHECK(TfLiteOpaqueNodeNumberOfInputs(node) == 2 && TfLiteOpaqueNodeNumberOfOutputs(node) == 1);
  TfLiteOpaqueTensorSetAllocationTypeToDynamic(TfLiteOpaqueNodeGetOutput(context, node, 0));
  return kTfLiteOk;
}

static TfLiteStatus keep_below(void* limit, TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const TfLiteOpaqueTensor* x = TfLiteOpaqueNodeGetInput(context, node, 0);
  TfLiteOpaqueTensor* y = TfLiteOpaqueNodeGetOutput(context, node, 0);
  const float* values = TfLiteOpaqueTensorData(x);
  float kept[8];
  int count = 0;
  for (int i = 0; i < TfLiteOpaqueTensorDim(x, 0); ++i) {
    if (values[i] < *(float*)limit) kept[count++] = values[i];
  }
  TfLiteIntArray* dims = TfLiteIntArrayCreate(1);
  dims->data[0] = count;
  TF_LITE_ENSURE_STATUS(TfLiteOpaqueContextResizeTensor(context, y, dims));
  return TfLiteOpaqueTensorCopyFromBuffer(y, kept, count * sizeof(float));
}

SCENARIO(opaque_operator_with_dynamic_output) {
  float limit = -2;
  TfLiteOperator* op = TfLiteOperatorCreateWithData(kTfLiteBuiltinCustom, "Mine", 1, &limit);
  TfLiteInterpreterOptions* options = new_options();
  TfLiteInterpreterOptionsAddOperator(options, op);
  OK(TfLiteOperatorSetPrepareWithData(op, make_dynamic));
  OK(TfLiteOperatorSetInvokeWithData(op, keep_below));
  CHECK(!strcmp(TfLiteOperatorGetCustomName(op), "Mine") && TfLiteOperatorGetVersion(op) == 1);
  TfLiteInterpreter* it = create(options);
  OK(run(it, LIST(float, 1, 5, 2, 0)));
  CHECK(holds(output(it, 0), BYTES(float, 5)));
  OK(run(it, LIST(float, 3, 5, 2, 4)));
  CHECK(holds(output(it, 0), BYTES(float, 3, 5, 4)));
  OK(run(it, LIST(float, 0, 0, 0, 0)));
  CHECK(has_shape(output(it, 0), LIST(int, 0)));
  TfLiteInterpreterDelete(it);
  TfLiteOperatorDelete(op);
}

static TfLiteStatus last_string(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const TfLiteOpaqueTensor* list = TfLiteOpaqueNodeGetInput(context, node, 0);
  const char* text;
  int size;
  OK(TfLiteOpaqueTensorGetString(list, TfLiteOpaqueTensorGetStringCount(list) - 1, &text, &size));
  return TfLiteOpaqueTensorWriteString(TfLiteOpaqueNodeGetOutput(context, node, 0), text, size);
}

static TfLiteStatus nothing(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  return kTfLiteOk;
}

// The model is Mine alone, from strings to strings.
SCENARIO(operator_on_strings) {
  TfLiteOperator* op = TfLiteOperatorCreate(kTfLiteBuiltinCustom, "Mine", 1, NULL);
  TfLiteOperatorSetPrepare(op, nothing);
  TfLiteOperatorSetInvoke(op, last_string);
  TfLiteInterpreterOptions* options = new_options();
  TfLiteInterpreterOptionsAddOperator(options, op);
  TfLiteInterpreter* it = allocated(options);
  const char* texts[] = {"first", "last"};
  OK(TfLiteOpaqueTensorWriteStrings((TfLiteOpaqueTensor*)input(it, 0), texts, 2, (int[]){5, 4}));
  OK(TfLiteInterpreterInvoke(it));
  CHECK(holds(output(it, 0), "\1\0\0\0\14\0\0\0\20\0\0\0last", 16));
  TfLiteInterpreterDelete(it);
  TfLiteOperatorDelete(op);
}

// The model is Veery's own aeq.hadamard_rotation, of size 4.
SCENARIO(own_operator_stays) {
  TfLiteInterpreter* it = create(with("aeq.hadamard_rotation", (TfLiteRegistration){0}));
  OK(TfLiteInterpreterAllocateTensors(it));
  OK(TfLiteTensorCopyFromBuffer(input(it, 0), BYTES(float, 2, 0, 0, 0)));
  OK(TfLiteInterpreterInvoke(it));
  CHECK(holds(output(it, 0), BYTES(float, 1, 1, 1, 1)));
  TfLiteInterpreterDelete(it);
}

SCENARIO(faulty_registrations) {
  TfLiteInterpreter* it = create(with("Mine", (TfLiteRegistration){0}));
  SAYS("no invoke function", run(it, LIST(float, 1)));
  TfLiteInterpreterDelete(it);

  TfLiteInterpreterOptions* options = with("Mine", (TfLiteRegistration){.invoke = accumulate});
  TfLiteInterpreterOptionsAddCustomOp(options, "Mine", &(TfLiteRegistration){0}, 2, 2);
  SAYS("several versions", create(options) == NULL);
}
