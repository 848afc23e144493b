// Apart from model.cc, so that a library that reads no metadata links no zip reader.
#include "frontends/tflite/stored_model.h"
#include "graph/fail.h"
#include "veery/model.h"

namespace veery {

Metadata Model::metadata() const {
  Metadata result;
  if (stored_) {
    result = in_context([] { return "the model's metadata"; },
                        [&] { return tflite::read_metadata(*stored_); });
  }
  result.inputs.resize(inputs().size());
  result.outputs.resize(outputs().size());
  return result;
}

}  // namespace veery
