// Primitives that read a tensor as something else: its bytes as another type, or its elements as
// a shape.
#pragma once

#include "graph/op.h"

namespace veery::ops {

// The same bytes in the output's type. A narrower type adds a last axis; a wider one uses it up.
struct Bitcast {
  static constexpr std::string_view kName = "bitcast";

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// Two shapes, as vectors -> the one that they broadcast to.
struct BroadcastShapes {
  static constexpr std::string_view kName = "broadcast_shapes";

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
