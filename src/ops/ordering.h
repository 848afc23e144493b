// Primitives that sort or group elements by their stored values.
#pragma once

#include <vector>

#include "graph/op.h"

namespace veery::ops {

// input, k -> the k largest values along the last axis, falling, and their positions. Of equal
// values the first comes first, and NaN comes last.
struct TopK {
  static constexpr std::string_view kName = "top_k";
  static constexpr uint32_t kShapeOperands = 1U << 1;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// A vector -> its distinct values as they first appear, and each element's position among those.
struct Unique {
  static constexpr std::string_view kName = "unique";

  void check(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

// input -> int32: how many of the boundaries are not above each element.
struct Bucketize {
  static constexpr std::string_view kName = "bucketize";
  std::vector<float> boundaries{};  // Rising.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
