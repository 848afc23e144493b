// A function of one 8-bit tensor has only 256 cases. Backends have the reference compute them while
// planning, every rounding included, and look them up in a run.
#pragma once

#include <numeric>

#include "veery/tensor.h"

namespace veery::ops {

// Element i has the bits of `first` + i, which wrap.
inline Tensor every_byte(const TensorType& type, uint8_t first = 0) {
  const Tensor cases(type, {256});
  const std::span bytes = cases.view().as<uint8_t>();
  std::iota(bytes.begin(), bytes.end(), first);
  return cases;
}

}  // namespace veery::ops
