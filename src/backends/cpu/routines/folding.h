// The types in which pools and reductions fold, and what they make of a sum (ops/numerics.h).
#pragma once

#include "backends/cpu/lowering.h"
#include "ops/image.h"

namespace veery::cpu {

// Bytes are folded as they are wherever that is exact; anything else goes through floats.
class Folding {
 public:
  Folding(const TensorType& from, const TensorType& to, Fold fold, int64_t count, ops::Clamp clamp)
      : from_(from),
        to_(to),
        on_bytes_(storage_of(from) == kByte && storage_of(to) == kByte &&
                  (fold == kSum ? count <= INT32_MAX / 255 : from == to)),
        input_(on_bytes_ ? affine_of(from) : Affine{1, 0}),
        output_multiplier_(1.0F / to.scale()),
        range_(range_for(clamp)) {}

  Storage storage() const { return on_bytes_ ? kByte : kFloat; }
  int element_size() const { return on_bytes_ ? 1 : 4; }
  OutputRange range_for(ops::Clamp clamp) const {
    return on_bytes_ ? output_range(to_, clamp) : output_range({}, clamp);
  }
  FoldResult result(int64_t count, bool average) const {
    return {static_cast<int32_t>(count * input_.zero_point),
            ops::average_multiplier(input_.scale, average ? count : 1), output_multiplier_, range_};
  }

  FoldResult pooled(int64_t count) const {
    if (!on_bytes_ || !ops::Pool::averages_stored_values(from_, to_)) return result(count, true);
    const int32_t stored_zero = input_.zero_point - from_.zero_point();
    return {static_cast<int32_t>(count * stored_zero),
            ops::Pool::stored_multiplier(count),
            1,
            {range_.low, range_.high, stored_zero}};
  }

  PlaneId input(Lowering& lowering, ValueId value) const {
    return on_bytes_ ? lowering.input(value) : lowering.to_float(lowering.input(value), from_);
  }
  void define(Lowering& lowering, ValueId value, PlaneId folded) const {
    lowering.define(value, on_bytes_ ? folded : lowering.from_float(folded, to_));
  }

 private:
  const TensorType& from_;
  const TensorType& to_;
  bool on_bytes_;
  Affine input_;
  float output_multiplier_;
  OutputRange range_;
};

}  // namespace veery::cpu
