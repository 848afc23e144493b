// Turns a file's tensor into a value: its type, shape, quantization and data, all checked.
#pragma once

#include "frontends/tflite/buffers.h"
#include "graph/graph.h"

namespace veery::tflite {

// Fills in `value` from the subgraph's tensor of its index. An `unsupported` error leaves as much
// of it filled in as could be.
void read_tensor(Buffers& buffers, const schema::SubGraph& subgraph, Value& value);

}  // namespace veery::tflite
