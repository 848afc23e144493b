// What the NNAPI target and its mutator know of operand types.
#pragma once

#include <android/NeuralNetworks.h>

namespace veery::fuzz {

inline bool is_real(int64_t type) {
  return type == ANEURALNETWORKS_FLOAT32 || type == ANEURALNETWORKS_TENSOR_FLOAT32 ||
         type == ANEURALNETWORKS_FLOAT16 || type == ANEURALNETWORKS_TENSOR_FLOAT16;
}

inline size_t width_of(int64_t type) {
  if (type <= ANEURALNETWORKS_TENSOR_INT32) return 4;
  const bool half = is_real(type) || type == ANEURALNETWORKS_TENSOR_QUANT16_SYMM ||
                    type == ANEURALNETWORKS_TENSOR_QUANT16_ASYMM;
  return half ? 2 : 1;
}

}  // namespace veery::fuzz
