#include "backends/cpu/kernels/simd.h"

namespace veery::cpu::VEERY_TIER {

KernelTable kernel_table() {
  KernelTable table{};
  table.lanes = kLanes;
  add_gemm_kernels(table);
  add_depthwise_kernels(table);
  add_byte_depthwise_kernels(table);
  add_row_kernels(table);
  add_pointwise_kernels(table);
  add_reduce_kernels(table);
  add_winograd_kernels(table);
  add_integer_winograd_kernels(table);
  add_nibble_kernels(table);
  add_bfloat16_kernels(table);
  add_float16_kernels(table);
  add_layout_kernels(table);
  add_position_kernels(table);
  add_recurrent_kernels(table);
  add_spectral_kernels(table);
  return table;
}

}  // namespace veery::cpu::VEERY_TIER
