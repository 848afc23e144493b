// Products of bfloat16 with float32 sums. This file alone is compiled with that instruction, in one
// tier, and is used only where the processor has it and the caller asks for it.
#include "backends/cpu/kernels/gemm.h"

namespace veery::cpu::VEERY_TIER {

#ifdef __AVX512BF16__
namespace {

struct BfloatDot : FloatDot {
  VEERY_INLINE F32 add(F32 sums, F32 inputs, F32 weights) {
    return F32{_mm512_dpbf16_ps(sums.raw, reinterpret_cast<__m512bh>(inputs.raw),
                                reinterpret_cast<__m512bh>(weights.raw))};
  }
};

void narrow(const PointwiseBlock& argument, const PointwiseParams& /*params*/) {
  const PointwiseBlock block = argument;
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t at = 0; at < block.columns; at += kLanes) {
      const F32 values = load_floats(block.a.data + row * block.a.stride + 4 * at);
      store_up_to(hn::Vec256<uint16_t>{reinterpret_cast<__m256i>(_mm512_cvtneps_pbh(values.raw))},
                  2 * (block.columns - at), block.output.data + row * block.output.stride + 2 * at);
    }
  }
}

}  // namespace
#endif

void add_bfloat16_kernels([[maybe_unused]] KernelTable& table) {
#ifdef __AVX512BF16__
  if (!__builtin_cpu_supports("avx512bf16")) return;
  table.gemm[kBfloatDot] = {multiply<BfloatDot>, nullptr, nullptr, kPanelVectors, 4};
  table.pointwise.to_bfloat16 = narrow;
#endif
}

}  // namespace veery::cpu::VEERY_TIER
