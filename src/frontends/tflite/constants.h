// Turns a tensor's stored bytes into dense elements of at least a byte each. Large ones are read,
// unpacked and expanded only when a backend asks.
#pragma once

#include "frontends/tflite/buffers.h"
#include "graph/graph.h"

namespace veery::tflite {

// `value` has its type and shape. `sparsity` may be null.
std::shared_ptr<const Constant> read_constant(const StoredBytes& data, const Value& value,
                                              const schema::SparsityParameters* sparsity);

}  // namespace veery::tflite
