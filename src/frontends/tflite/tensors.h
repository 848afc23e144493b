// Turns a file's tensor into a value: its type, shape, quantization and data, all checked.
#pragma once

#include "frontends/tflite/flat.h"
#include "frontends/tflite/source.h"
#include "graph/graph.h"

namespace veery::tflite {

// Fills in `value`. An `unsupported` error leaves as much of it filled in as could be.
void read_tensor(const schema::Model& model, const schema::Tensor& tensor, Source& source,
                 Value& value);

}  // namespace veery::tflite
