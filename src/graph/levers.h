// Optimizations that VEERY_DISABLE, a comma-separated list of their names, turns off: to measure
// what each one gains, or to find which one is at fault.
#pragma once

namespace veery {

enum class Lever {
  depthwise_dot,
  window_runs,
  joined_pixels,
  epilogues,
  prologues,
  tables,
  padding,
  views,
  transposes,
  chains,
  attention,
  normalization,
  winograd,
  integer_winograd,
  strides,
  dilation,
  four_bit,
  spinning,
  thread_cap,
  parallel_packing,
};

// Reads the variable each time. Throws if it holds an unknown name.
bool is_on(Lever lever);

}  // namespace veery
