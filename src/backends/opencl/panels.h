// The order in which kernels read weights: each matrix is cut into panels of a few columns, and a
// panel lies row after row. The last one is padded with columns whose sums are dropped.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "graph/types.h"

namespace veery::opencl {

struct Panels {
  int64_t matrices = 1;
  int64_t depth = 0;
  int64_t columns = 0;
  bool from_columns = true;  // The source is [matrices, columns, depth], and not the transpose.
  int64_t width = 1;

  int64_t count() const { return divide_up(columns, width); }  // In one matrix.
  int64_t matrix_elements() const { return count() * width * depth; }
  int64_t elements() const { return matrices * matrix_elements(); }
  std::vector<Move> moves() const;  // From the source.

  bool operator==(const Panels&) const = default;
};

struct Packing {
  enum class Form {
    stored,
    floats,  // The real values.
    halves,
    steps,  // The stored values less their zero points, as floats.
  };
  Panels panels;
  Form form = Form::stored;

  bool operator==(const Packing&) const = default;
};

Tensor pack(const Value& constant, const Packing& packing);

}  // namespace veery::opencl
