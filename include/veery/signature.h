// A named way into a model.
#pragma once

#include <string>
#include <vector>

#include "veery/tensor.h"

namespace veery {

// Its tensors carry the signature's own names.
struct Signature {
  std::string key;
  int subgraph = 0;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

}  // namespace veery
