// What the routines of recurrent layers share: products of a few rows that give real values, in
// whichever arithmetic the matrix has, and the layout of their scratch memory.
#pragma once

#include "backends/cpu/recurrent_args.h"
#include "backends/cpu/routines/packed_matrix.h"
#include "ops/recurrent.h"

namespace veery::cpu {

// Throws `unsupported` unless `weights` [columns, depth] and `bias` [columns] are constants. `bias`
// may be null.
MatrixShape constant_matrix_shape(const Value& weights, const Value* bias);

class RowMatrix {
 public:
  // `weights` and `bias` are as for constant_matrix_shape().
  RowMatrix(const KernelTable& kernels, const Value& weights, const Value* bias,
            const ops::RowQuantizer& quantizer);

  int64_t columns() const { return matrix_.shape().columns; }
  size_t packed_bytes() const { return matrix_.bytes(); }
  // Returns the end of what it used.
  std::byte* pack(std::byte* memory);
  size_t scratch_bytes() const;

  // `rows` are of floats, or of bytes that the fixed quantizer describes. `addend` is optional.
  struct Rows {
    Source source;
    Storage storage;
    int64_t count;
  };
  void multiply(Rows rows, Target output, std::byte* scratch, Source addend = {},
                ops::Clamp clamp = {}) const;

 private:
  // Brings a row into the dot's form, using `staged` if it must, and returns its address.
  const std::byte* prepare(const std::byte* row, Storage storage, std::byte* staged,
                           Affine& affine) const;

  const KernelTable& kernels_;
  const Value& weights_;
  const Value* bias_;
  ops::RowQuantizer quantizer_;
  PackedMatrix matrix_;
  int64_t staged_stride_;
  const std::byte* memory_ = nullptr;
};

// Hands out parts of a routine's scratch memory, each with room for one vector more.
class ScratchLayout {
 public:
  size_t add(size_t bytes);
  size_t bytes() const { return bytes_; }

 private:
  size_t bytes_ = 0;
};

// Writes rows of floats as bytes, and the reverse.
void quantize_rows(const KernelTable& kernels, const RowArgs& rows, ops::DynamicQuantization to);
void dequantize_rows(const KernelTable& kernels, const RowArgs& rows,
                     ops::DynamicQuantization from);

inline Bounds bounds_of(ops::Clamp clamp) { return {clamp.low, clamp.high}; }
inline ActivationArgs activation_args(const ops::Activation& activation) {
  return {activation.tanh, bounds_of(activation.clamp)};
}
inline float* floats(std::byte* address) { return reinterpret_cast<float*>(address); }

// A routine that keeps state runs whole, on the calling thread, whether or not it is read.
RoutineTraits stateful_traits(std::string name, size_t scratch_bytes);

}  // namespace veery::cpu
