// Runs an operator that a C client wrote for LiteRT as one of Veery's custom operators.
#pragma once

#include <functional>
#include <string>

#include "reporter.h"
#include "tflite/c/common.h"
#include "veery/custom_operator.h"

// What either way of registering an operator comes to.
struct TfLiteOperator {
  TfLiteBuiltinOperator code = kTfLiteBuiltinCustom;
  std::string name{};
  int version = 1;
  void* user_data = nullptr;
  std::function<void*(TfLiteContext*, const char*, size_t)> init{};
  std::function<void(TfLiteContext*, void*)> free{};
  std::function<TfLiteStatus(TfLiteContext*, TfLiteNode*)> prepare{};
  std::function<TfLiteStatus(TfLiteContext*, TfLiteNode*)> invoke{};
};

namespace veery::compat {

// While `rehearsing` is set, its nodes are prepared but not invoked, give zeros and report nothing.
CustomOperator to_custom_operator(const TfLiteOperator& op, const Reporter& reporter, int threads,
                                  const bool& rehearsing);
// Of a context that such an operator's function was given.
const Reporter& reporter_of(const TfLiteContext& context);

}  // namespace veery::compat
