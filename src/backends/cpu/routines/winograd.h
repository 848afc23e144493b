// 3x3 convolution with fewer multiplies: each tile of the image and each filter is transformed into
// points, the points are multiplied as separate matrix products, and the result is transformed
// back. Float weights grow to 16/9 or 4 times their size, and 8-bit ones to twice that, so it pays
// only where they are used enough. The 8-bit forms are exact.
#pragma once

#include <optional>

#include "backends/cpu/routines/image_window.h"
#include "backends/cpu/routines/packed_matrix.h"

namespace veery::cpu {

class WinogradWeights {
 public:
  // The fastest form for an output of this shape, or nothing if `direct` is faster. Any form is
  // right at every shape. `insist`, which is for floats, always gets one.
  static std::optional<WinogradWeights> choose(const KernelTable& kernels,
                                               const PackedMatrix& direct, const Shape& output,
                                               bool insist);

  size_t bytes() const;
  void pack(const Constant& weights, const Value* bias, std::byte* memory);
  PlaneId add_to(Lowering& lowering, PlaneId input, const ImageWindow& window,
                 ops::Clamp clamp) const;

 private:
  friend class Winograd;

  WinogradWeights(const KernelTable& kernels, const WinogradKernels& form,
                  const PackedMatrix& direct)
      : kernels_(&kernels), form_(&form), direct_(&direct) {}

  int64_t channels() const { return direct_->shape().depth() / 9; }
  int64_t points() const { return (form_->tile + 2) * (form_->tile + 2); }
  double cycles_per_tile() const;
  bool is_float() const { return direct_->dot() == kFloatDot; }
  int64_t words() const { return is_float() ? channels() : channels() / 2; }
  int64_t header_arrays() const { return is_float() ? 1 : 2; }
  bool is_exact() const;
  // Each panel is the direct one's header, then one matrix of [word][column] per point.
  size_t panel_offset(const PackedMatrix::Panel& panel) const {
    return panel.first_column * (header_arrays() + points() * words()) * 4;
  }

  const KernelTable* kernels_;
  const WinogradKernels* form_;
  const PackedMatrix* direct_;
  const std::byte* memory_ = nullptr;
};

}  // namespace veery::cpu
