// What pools and reductions make of a sum or an extreme, following ops/numerics.h.
#pragma once

#include "backends/cpu/lowering.h"
#include "graph/fail.h"

namespace veery::cpu {

class FoldResults {
 public:
  FoldResults(const TensorType& from, const TensorType& to, ops::Clamp clamp)
      : from_(affine_of(from)),
        bytes_(storage_of(from) == kByte),
        output_multiplier_(1.0F / to.scale()),
        range_(output_range(to, clamp)) {}

  static void check(const TensorType& from, const TensorType& to, bool is_extreme) {
    require_supported(storage_of(from) != kShort, "no {} kernel", from.dtype);
    require_supported(storage_of(from) == storage_of(to) && (!is_extreme || from == to),
                      "no kernel that changes the type as it reduces");
  }

  void check_count(int64_t count) const {
    constexpr int64_t kMostBytes = INT32_MAX / 255;
    if (bytes_ && count > kMostBytes) {
      fail(ErrorKind::limit, "an 8-bit sum of {} elements is past the limit of {}", count,
           kMostBytes);
    }
  }

  FoldResult of(int64_t count, bool average) const {
    return {static_cast<int32_t>(count * from_.zero_point),
            ops::average_multiplier(from_.scale, average ? count : 1), output_multiplier_, range_};
  }

 private:
  Affine from_;
  bool bytes_;
  float output_multiplier_;
  OutputRange range_;
};

}  // namespace veery::cpu
