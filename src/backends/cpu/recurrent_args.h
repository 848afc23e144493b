// The arguments of the kernels for recurrent layers (ops/recurrent.h). Like kernel_table.h, this
// header has no functions. Each output has room for whole vectors.
#pragma once

#include <cstdint>

namespace veery::cpu {

struct Bounds {
  float low;
  float high;
};

struct ActivationArgs {
  bool tanh;
  Bounds bounds;
};

// What is the same for each step of an LSTM.
struct LstmArgs {
  int64_t cells;
  bool coupled;
  ActivationArgs activation;
  const float* peepholes;     // Optional.
  const float* norm_weights;  // Optional, with `norm_bias`.
  const float* norm_bias;
  float norm_epsilon;
  Bounds sum_bounds[4];
  Bounds normalized_bounds;
  Bounds cell_bounds;
  float cell_step;
};

struct SvdfArgs {
  int64_t filters;
  int64_t memory;
  const float* time_weights;  // [memory][filters]
  float feature_step;
};

}  // namespace veery::cpu
