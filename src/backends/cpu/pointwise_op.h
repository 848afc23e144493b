// One elementwise operation of a stage's epilogue, with its operands' broadcasting.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "backends/cpu/routine.h"

namespace veery::cpu {

struct PointwiseOperand {
  static constexpr int kOutput = -1;  // What the stage has written so far.

  int input = kOutput;
  int element_size = 0;
  // Output pixel p reads pixel (p / hold) % period; a period of zero means p itself.
  int64_t hold = 1;
  int64_t period = 0;
  bool repeats = false;  // It has one channel, which serves all.

  bool is_full() const { return period == 0 && !repeats; }
  int64_t pixel(int64_t output_pixel) const {
    return period == 0 ? output_pixel : (period == 1 ? 0 : output_pixel / hold % period);
  }
};

struct PointwiseOp {
  std::string_view name;
  PointwiseKernel kernel = nullptr;
  double cycles_per_vector = 1.5;
  PointwiseParams params{};
  PointwiseOperand a{};
  std::optional<PointwiseOperand> b{};
  int output_size = 0;
  std::shared_ptr<const std::array<uint8_t, 256>> table{};

  void apply(const Task& task, Range pixels, Range columns) const;
};

// Bounds for a float output that has none.
constexpr OutputRange kUnbounded{-__builtin_inff(), __builtin_inff(), 0};

inline bool is_unbounded(const OutputRange& range) {
  return range.low == kUnbounded.low && range.high == kUnbounded.high;
}

// Takes over `op` if it only clamps floats, which `range` so far does not.
inline bool absorb_clamp(OutputRange& range, const PointwiseOp& op, const KernelTable& kernels) {
  if (op.kernel != kernels.pointwise.identity || !is_unbounded(range)) return false;
  range = op.params.range;
  return true;
}

}  // namespace veery::cpu
