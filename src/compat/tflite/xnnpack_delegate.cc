// A delegate that carries only a number of threads.
#include "tflite/delegates/xnnpack/xnnpack_delegate.h"

#include <new>

#include "interpreter.h"

namespace {

TfLiteStatus prepare(TfLiteContext* /*context*/, TfLiteDelegate* /*delegate*/) { return kTfLiteOk; }

struct Delegate : TfLiteDelegate {
  int threads;
};

}  // namespace

// The caller makes room for the options as its own release declares them, and they have grown from
// release to release. So this writes the least that is still returned through memory.
struct OldestOptions {
  std::byte fields[offsetof(TfLiteXNNPackDelegateOptions, handle_variable_ops)];
};
OldestOptions default_options() asm("TfLiteXNNPackDelegateOptionsDefault");
OldestOptions default_options() { return {}; }

TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions* options) {
  return new (std::nothrow)
      Delegate{{.Prepare = prepare}, options != nullptr ? options->num_threads : 0};
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate) {
  delete static_cast<Delegate*>(delegate);
}

std::optional<int> veery::compat::xnnpack_threads(const TfLiteDelegate* delegate) {
  if (delegate == nullptr || delegate->Prepare != prepare) return std::nullopt;
  return static_cast<const Delegate*>(delegate)->threads;
}
