// Reads a tensor's scales and zero points, which the file lists in place or in other tensors.
#pragma once

#include <functional>

#include "frontends/tflite/flat.h"
#include "graph/graph.h"

namespace veery::tflite {

// The numbers of a constant tensor of the same subgraph, by its index.
using ReadNumbers = std::function<std::vector<float>(int tensor)>;

// `value` has its integer type and its shape.
void read_quantization(const schema::QuantizationParameters& table, bool has_data,
                       const ReadNumbers& read_numbers, Value& value);

}  // namespace veery::tflite
