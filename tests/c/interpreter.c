// Unless a scenario says otherwise, the model is (a - b) * [1, 2, 3], with a free batch. Its
// tensors are a, b, the factors, the difference and the product.
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "client.h"

static void run_arithmetic(TfLiteInterpreter* it, float a) {
  OK(TfLiteTensorCopyFromBuffer(input(it, 0), BYTES(float, a, a, a)));
  OK(TfLiteTensorCopyFromBuffer(input(it, 1), BYTES(float, 1, 1, 1)));
  OK(TfLiteInterpreterInvoke(it));
  CHECK(holds(output(it, 0), BYTES(float, a - 1, 2 * (a - 1), 3 * (a - 1))));
}

SCENARIO(details_before_allocation) {
  int major, minor, patch;
  CHECK(sscanf(TfLiteVersion(), "%d.%d.%d", &major, &minor, &patch) == 3 && major == 2);
  CHECK(!strcmp(TfLiteExtensionApisVersion(), TfLiteVersion()) && TfLiteSchemaVersion() == 3);
  TfLiteInterpreter* it = create(NULL);
  CHECK(TfLiteInterpreterGetInputTensorCount(it) == 2);
  CHECK(TfLiteInterpreterGetOutputTensorCount(it) == 1);
  CHECK(!memcmp(TfLiteInterpreterInputTensorIndices(it), BYTES(int, 0, 1)));
  CHECK(TfLiteInterpreterOutputTensorIndices(it)[0] == 4);
  CHECK(TfLiteInterpreterGetInputTensorIndex(it, 1) == 1);
  CHECK(TfLiteInterpreterGetOutputTensorIndex(it, 0) == 4);
  const TfLiteTensor* b = input(it, 1);
  CHECK(b == TfLiteInterpreterGetTensor(it, 1) && !strcmp(TfLiteTensorName(b), "b:0"));
  CHECK(TfLiteTensorType(b) == kTfLiteFloat32 && has_shape(b, LIST(int, 1, 3)));
  CHECK(TfLiteIntArrayEqualsArray(b->dims_signature, 2, (int[]){-1, 3}));
  CHECK(TfLiteTensorByteSize(b) == 12 && TfLiteTensorData(b) == NULL);
  CHECK(TfLiteTensorQuantizationParams(b).scale == 0);
  const TfLiteTensor* factors = TfLiteInterpreterGetTensor(it, 2);
  CHECK(holds(factors, BYTES(float, 1, 2, 3)) && factors->allocation_type == kTfLiteMmapRo);
  CHECK(TfLiteInterpreterGetTensor(it, 5) == NULL && TfLiteInterpreterGetTensor(it, -1) == NULL);
  FAILS(TfLiteInterpreterInvoke(it));
  TfLiteInterpreterDelete(it);
  TfLiteInterpreterDelete(NULL);
  TfLiteInterpreterOptionsDelete(NULL);
  TfLiteModelDelete(NULL);
}

SCENARIO(pointers_last_across_runs) {
  TfLiteInterpreter* it = allocated(NULL);
  float* a = TfLiteTensorData(input(it, 0));
  float* b = input(it, 1)->data.f;
  const float* product = TfLiteTensorData(output(it, 0));
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 3; ++i) a[i] = round + 5, b[i] = i;
    OK(TfLiteInterpreterAllocateTensors(it));
    OK(TfLiteInterpreterResizeInputTensor(it, 0, LIST(int, 1, 3)));
    OK(TfLiteInterpreterInvoke(it));
    CHECK(!memcmp(product, BYTES(float, round + 5, 2 * (round + 4), 3 * (round + 3))));
  }
  float room[4] = {0};
  FAILS(TfLiteTensorCopyFromBuffer(input(it, 0), room, 8));
  FAILS(TfLiteTensorCopyToBuffer(output(it, 0), room, 16));
  TfLiteInterpreterDelete(it);
}

SCENARIO(resize_after_allocation) {
  TfLiteInterpreter* it = allocated(NULL);
  TfLiteTensor* a = input(it, 0);
  const TfLiteTensor* product = output(it, 0);
  run_arithmetic(it, 2);
  OK(TfLiteInterpreterResizeInputTensor(it, 0, LIST(int, 2, 1, 3)));
  CHECK(has_shape(a, LIST(int, 2, 1, 3)) && a->bytes == 24 && a->data.raw == NULL);
  FAILS(TfLiteInterpreterInvoke(it));
  OK(TfLiteInterpreterAllocateTensors(it));
  CHECK(has_shape(product, LIST(int, 2, 1, 3)) && product->bytes == 24);
  OK(TfLiteTensorCopyFromBuffer(a, BYTES(float, 1, 1, 1, 2, 2, 2)));
  OK(TfLiteTensorCopyFromBuffer(input(it, 1), BYTES(float, 0, 0, 0)));
  OK(TfLiteInterpreterInvoke(it));
  CHECK(holds(product, BYTES(float, 1, 2, 3, 2, 4, 6)));

  OK(TfLiteInterpreterResizeInputTensor(it, 0, LIST(int, 1, 2)));
  CHECK(TfLiteInterpreterAllocateTensors(it) != kTfLiteOk);
  OK(TfLiteInterpreterResizeInputTensor(it, 0, LIST(int, 1, 3)));
  OK(TfLiteInterpreterAllocateTensors(it));
  run_arithmetic(it, 7);
  TfLiteInterpreterDelete(it);
}

SCENARIO(model_from_memory_serves_two) {
  static _Alignas(16) char bytes[4096];
  FILE* file = fopen(model_path, "rb");
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  CHECK(TfLiteModelCreate(bytes, size / 2) == NULL);
  SAYS(" ", TfLiteModelCreateWithErrorReporter(bytes, size / 2, report, reported) == NULL);
  SAYS("100%s", !TfLiteModelCreateFromFileWithErrorReporter("100%s", report, reported));
  TfLiteModel* model = TfLiteModelCreate(bytes, size);
  TfLiteInterpreter* both[] = {TfLiteInterpreterCreate(model, NULL),
                               TfLiteInterpreterCreate(model, NULL)};
  for (int i = 0; i < 2; ++i) OK(TfLiteInterpreterAllocateTensors(both[i]));
  for (int i = 0; i < 2; ++i) run_arithmetic(both[i], i);
  CHECK(holds(output(both[0], 0), BYTES(float, -1, -2, -3)));
  for (int i = 0; i < 2; ++i) TfLiteInterpreterDelete(both[i]);
  TfLiteModelDelete(model);
}

SCENARIO(xnnpack_threads_and_nnapi) {
  TfLiteXNNPackDelegateOptions settings = TfLiteXNNPackDelegateOptionsDefault();
  CHECK(settings.num_threads == 0);
  settings.num_threads = 2;
  TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate(&settings);
  TfLiteInterpreterOptions* options = new_options();
  TfLiteInterpreterOptionsSetNumThreads(options, -1);
  TfLiteInterpreterOptionsAddDelegate(options, delegate);
  TfLiteInterpreterOptionsSetUseNNAPI(options, true);
  TfLiteInterpreter* it = allocated(TfLiteInterpreterOptionsCopy(options));
  TfLiteInterpreterOptionsDelete(options);
  run_arithmetic(it, 4);
  TfLiteInterpreterDelete(it);
  TfLiteXNNPackDelegateDelete(delegate);
  TfLiteXNNPackDelegateDelete(NULL);
}

// As a program compiled for LiteRT 2.17 calls it.
SCENARIO(xnnpack_options_of_an_older_release) {
  typedef struct {
    char bytes[32];
  } Older;
  Older (*volatile defaults)(void) =
      (Older(*)(void))(void (*)(void))TfLiteXNNPackDelegateOptionsDefault;
  struct {
    Older options;
    char after[32];
  } room = {defaults(), "untouched"};
  CHECK(!strcmp(room.after, "untouched") && room.options.bytes[0] == 0);
}

SCENARIO(signature_runner) {
  TfLiteInterpreter* it = create(new_options());
  CHECK(TfLiteInterpreterGetSignatureCount(it) == 1);
  CHECK(!strcmp(TfLiteInterpreterGetSignatureKey(it, 0), "scale"));
  CHECK(!TfLiteInterpreterGetSignatureKey(it, 1) && !TfLiteInterpreterGetSignatureRunner(it, "x"));
  TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(it, "scale");
  CHECK(TfLiteSignatureRunnerGetInputCount(runner) == 2);
  CHECK(TfLiteSignatureRunnerGetOutputCount(runner) == 1);
  CHECK(!strcmp(TfLiteSignatureRunnerGetInputName(runner, 0), "a"));
  CHECK(!strcmp(TfLiteSignatureRunnerGetOutputName(runner, 0), "result"));
  CHECK(!TfLiteSignatureRunnerGetInputName(runner, 2));
  CHECK(!TfLiteSignatureRunnerGetInputTensor(runner, "a:0"));
  FAILS(TfLiteSignatureRunnerResizeInputTensor(runner, "a", LIST(int, 1, 4)));
  FAILS(TfLiteSignatureRunnerResizeInputTensor(runner, "c", LIST(int, 1, 3)));
  OK(TfLiteSignatureRunnerResizeInputTensor(runner, "b", LIST(int, 2, 3)));
  OK(TfLiteSignatureRunnerAllocateTensors(runner));
  TfLiteTensor* b = TfLiteSignatureRunnerGetInputTensor(runner, "b");
  CHECK(b == input(it, 1));
  OK(TfLiteTensorCopyFromBuffer(TfLiteSignatureRunnerGetInputTensor(runner, "a"),
                                BYTES(float, 3, 3, 3)));
  OK(TfLiteTensorCopyFromBuffer(b, BYTES(float, 1, 1, 1, 2, 2, 2)));
  OK(TfLiteSignatureRunnerInvoke(runner));
  CHECK(holds(TfLiteSignatureRunnerGetOutputTensor(runner, "result"),
              BYTES(float, 2, 4, 6, 1, 2, 3)));
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(it);
}

// Signature "store" assigns x to a variable, and "fetch" gives it as y.
SCENARIO(signatures_share_variables) {
  TfLiteInterpreter* it = create(NULL);
  TfLiteSignatureRunner* store = TfLiteInterpreterGetSignatureRunner(it, "store");
  TfLiteSignatureRunner* fetch = TfLiteInterpreterGetSignatureRunner(it, "fetch");
  OK(TfLiteSignatureRunnerAllocateTensors(store));
  OK(TfLiteTensorCopyFromBuffer(TfLiteSignatureRunnerGetInputTensor(store, "x"),
                                BYTES(float, 4, 2)));
  OK(TfLiteSignatureRunnerInvoke(store));
  OK(TfLiteInterpreterResetVariableTensors(it));
  OK(TfLiteSignatureRunnerAllocateTensors(fetch));
  OK(TfLiteSignatureRunnerInvoke(fetch));
  CHECK(holds(TfLiteSignatureRunnerGetOutputTensor(fetch, "y"), BYTES(float, 4, 2)));
  TfLiteSignatureRunnerDelete(store);
  TfLiteInterpreterDelete(it);
  TfLiteSignatureRunnerDelete(fetch);
}

SCENARIO(custom_allocations) {
  static _Alignas(64) float a[16] = {5, 5, 5}, product[16];
  TfLiteInterpreter* it = create(NULL);
  OK(TfLiteInterpreterSetCustomAllocationForTensor(it, 0, &(TfLiteCustomAllocation){a, 12}, 0));
  OK(TfLiteInterpreterSetCustomAllocationForTensor(it, 4, &(TfLiteCustomAllocation){product, 12},
                                                   0));
  OK(TfLiteInterpreterAllocateTensors(it));
  OK(TfLiteTensorCopyFromBuffer(input(it, 1), BYTES(float, 1, 1, 1)));
  OK(TfLiteInterpreterInvoke(it));
  CHECK(!memcmp(product, BYTES(float, 4, 8, 12)));
  OK(TfLiteInterpreterResizeInputTensor(it, 1, LIST(int, 2, 3)));
  CHECK(TfLiteInterpreterAllocateTensors(it) != kTfLiteOk);
  TfLiteInterpreterDelete(it);
}

// The model is a recurrent layer whose output is the sum of its inputs so far.
SCENARIO(reset_variable_tensors) {
  TfLiteInterpreter* it = allocated(NULL);
  const float sums[] = {3, 6, 3, 6};
  for (int call = 0; call < 4; ++call) {
    if (call == 2) OK(TfLiteInterpreterResetVariableTensors(it));
    OK(TfLiteInterpreterAllocateTensors(it));
    OK(TfLiteTensorCopyFromBuffer(input(it, 0), BYTES(float, 3)));
    OK(TfLiteInterpreterInvoke(it));
    CHECK(holds(output(it, 0), BYTES(float, sums[call])));
  }
  TfLiteInterpreterDelete(it);
}

// The model is WHERE of four booleans.
SCENARIO(output_size_depends_on_data) {
  TfLiteInterpreter* it = allocated(NULL);
  const TfLiteTensor* found = output(it, 0);
  OK(TfLiteTensorCopyFromBuffer(input(it, 0), BYTES(bool, 0, 1, 0, 0)));
  OK(TfLiteInterpreterInvoke(it));
  CHECK(has_shape(found, LIST(int, 1, 1)) && holds(found, BYTES(int64_t, 1)));
  OK(TfLiteTensorCopyFromBuffer(input(it, 0), BYTES(bool, 1, 0, 1, 1)));
  OK(TfLiteInterpreterInvoke(it));
  CHECK(has_shape(found, LIST(int, 3, 1)) && holds(found, BYTES(int64_t, 0, 2, 3)));
  TfLiteInterpreterDelete(it);
}

static atomic_bool finished;

static void* cancel_until_finished(void* interpreter) {
  for (; !finished; usleep(1000)) OK(TfLiteInterpreterCancel(interpreter));
  return NULL;
}

// The model loops while its one boolean is true.
SCENARIO(cancel) {
  TfLiteInterpreter* it = allocated(NULL);
  FAILS(TfLiteInterpreterCancel(it));
  TfLiteInterpreterDelete(it);

  TfLiteInterpreterOptions* options = new_options();
  OK(TfLiteInterpreterOptionsEnableCancellation(options, true));
  it = allocated(options);
  pthread_t thread;
  pthread_create(&thread, NULL, cancel_until_finished, it);
  OK(TfLiteTensorCopyFromBuffer(input(it, 0), BYTES(bool, true)));
  CHECK(TfLiteInterpreterInvoke(it) == kTfLiteCancelled);
  finished = true;
  pthread_join(thread, NULL);

  OK(TfLiteInterpreterCancel(it));
  OK(TfLiteTensorCopyFromBuffer(input(it, 0), BYTES(bool, false)));
  OK(TfLiteInterpreterInvoke(it));
  TfLiteInterpreterDelete(it);
}

// Any model: runs it on each set of inputs on standard input, and writes the outputs. Like
// pymicro-wakeword, it keeps its tensors, and starts afresh with a second interpreter.
SCENARIO(stream) {
  for (int pass = 0; pass < 2; ++pass, rewind(stdin)) {
    TfLiteInterpreter* it = allocated(NULL);
    TfLiteTensor* x = input(it, 0);
    const TfLiteTensor* y = output(it, 0);
    while (fread(TfLiteTensorData(x), TfLiteTensorByteSize(x), 1, stdin) == 1) {
      OK(TfLiteInterpreterInvoke(it));
      fwrite(TfLiteTensorData(y), 1, TfLiteTensorByteSize(y), stdout);
    }
    TfLiteInterpreterDelete(it);
  }
}

// Any model: prints what its first input is.
SCENARIO(describe) {
  TfLiteInterpreter* it = create(NULL);
  const TfLiteTensor* x = input(it, 0);
  const TfLiteQuantizationParams params = TfLiteTensorQuantizationParams(x);
  printf("%s %zu %g %d", TfLiteTypeGetName(TfLiteTensorType(x)), x->bytes, params.scale,
         params.zero_point);
  if (x->quantization.type == kTfLiteAffineQuantization) {
    const TfLiteAffineQuantization* affine = x->quantization.params;
    printf(" axis %d:", affine->quantized_dimension);
    for (int i = 0; i < affine->scale->size; ++i) {
      printf(" %g/%d", affine->scale->data[i], affine->zero_point->data[i]);
    }
  }
  TfLiteInterpreterDelete(it);
}

// From here on, Veery promises more than LiteRT does.

SCENARIO(intermediates) {
  TfLiteInterpreter* it = allocated(new_options());
  const float* product = output(it, 0)->data.f;
  run_arithmetic(it, 3);
  const TfLiteTensor* difference = TfLiteInterpreterGetTensor(it, 3);
  CHECK(has_shape(difference, LIST(int, 1, 3)) && holds(difference, BYTES(float, 2, 2, 2)));
  CHECK(!memcmp(product, BYTES(float, 2, 4, 6)));
  run_arithmetic(it, 9);
  CHECK(difference->data.f[0] == 8 && product[0] == 8);
  TfLiteInterpreterDelete(it);

  it = allocated(new_options());
  run_arithmetic(it, 3);
  OK(TfLiteTensorCopyFromBuffer(input(it, 0), BYTES(float, 0, 0, 0)));
  SAYS("TfLiteInterpreterGetTensor", TfLiteTensorData(TfLiteInterpreterGetTensor(it, 3)) == NULL);
  FAILS(TfLiteInterpreterEnsureTensorDataIsReadable(it, 3));
  TfLiteInterpreterDelete(it);

  it = create(new_options());
  difference = TfLiteInterpreterGetTensor(it, 3);
  OK(TfLiteInterpreterAllocateTensors(it));
  float* a = TfLiteTensorData(input(it, 0));
  run_arithmetic(it, 3);
  a[0] = 100;
  CHECK(holds(difference, BYTES(float, 2, 2, 2)));
  TfLiteInterpreterDelete(it);
}

SCENARIO(misuse_names_the_cause) {
  TfLiteInterpreter* it = create(new_options());
  SAYS("no input 2: the model has 2", input(it, 2) == NULL);
  SAYS("no output -1", output(it, -1) == NULL);
  SAYS("AllocateTensors", TfLiteTensorCopyFromBuffer(input(it, 0), BYTES(float, 1, 2, 3)));
  SAYS("'a:0' has 12 bytes, not 4", TfLiteTensorCopyFromBuffer(input(it, 0), BYTES(float, 1)));
  SAYS("no input 4", TfLiteInterpreterResizeInputTensor(it, 4, LIST(int, 1)));
  SAYS("[-1, 3]", TfLiteInterpreterResizeInputTensor(it, 0, LIST(int, -1, 3)));
  SAYS("shape", TfLiteInterpreterResizeInputTensor(it, 0, LIST(int, 1 << 30, 1 << 30, 1 << 30)));
  SAYS("8", TfLiteInterpreterResizeInputTensor(it, 0, LIST(int, 1, 1, 1, 1, 1, 1, 1, 1, 1)));
  OK(TfLiteInterpreterResizeInputTensor(it, 0, LIST(int, 1 << 20, 1 << 20, 3)));
  SAYS("elements", TfLiteInterpreterAllocateTensors(it));
  OK(TfLiteInterpreterResizeInputTensor(it, 0, LIST(int, 1, 3)));
  OK(TfLiteInterpreterAllocateTensors(it));
  run_arithmetic(it, 2);
  TfLiteInterpreterDelete(it);
  SAYS("NULL", TfLiteModelCreateWithErrorReporter(NULL, 8, report, reported) == NULL);
  CHECK(TfLiteInterpreterCreate(NULL, NULL) == NULL);
}

SCENARIO(nothing_is_ignored_in_silence) {
  TfLiteDelegate hardware = {0};
  TfLiteInterpreterOptions* options = new_options();
  TfLiteInterpreterOptionsAddDelegate(options, &hardware);
  SAYS("cannot use this delegate", create(options) == NULL);

  options = new_options();
  TfLiteInterpreterOptionsSetUseNNAPI(options, true);
  TfLiteInterpreterOptionsAddBuiltinOp(options, 18, &(TfLiteRegistration){0}, 1, 1);
  TfLiteInterpreter* it;
  SAYS("NNAPI is not used", it = allocated(options));
  CHECK(strstr(reported, "builtin operator 18 is not used"));
  SAYS("cannot use",
       TfLiteInterpreterModifyGraphWithDelegate(it, &hardware) == kTfLiteDelegateError);
  run_arithmetic(it, 2);
  TfLiteInterpreterDelete(it);
}
