// Fourier transforms.
#pragma once

#include "graph/op.h"

namespace veery::ops {

// float32 input [..., H, W], lengths [2] (powers of two, to which H and W are cut or zero-padded)
// -> complex64 [..., lengths[0], lengths[1] / 2 + 1].
struct RealFft2d {
  static constexpr std::string_view kName = "real_fft_2d";
  static constexpr uint32_t kShapeOperands = 1U << 1;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// One real number from each complex element.
struct ComplexPart {
  static constexpr std::string_view kName = "complex_part";
  enum class Kind : uint8_t { real, imaginary, magnitude };
  Kind kind = Kind::magnitude;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
