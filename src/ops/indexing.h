// Primitives that pick elements by indices known only at run time, or that give such indices. A bad
// index is an error.
#pragma once

#include "graph/op.h"

namespace veery::ops {

// input, indices. `axis` and `batch_dims` may be negative.
struct Gather {
  static constexpr std::string_view kName = "gather";
  int axis = 0;
  int batch_dims = 0;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// input, indices [..., D]: each row of indices picks a slice by the input's first D axes.
struct GatherNd {
  static constexpr std::string_view kName = "gather_nd";

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// input -> int64 [count, rank]: the positions of its nonzero elements, in row-major order.
struct Where {
  static constexpr std::string_view kName = "where";

  void check(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

// input -> its dimensions [rank], as int32 or int64.
struct ShapeOf {
  static constexpr std::string_view kName = "shape_of";
  static constexpr bool kReadsOnlyShapes = true;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
