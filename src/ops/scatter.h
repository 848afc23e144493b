// Primitives that put elements at places known only at run time. They work on stored values.
#pragma once

#include "graph/op.h"
#include "ops/combiner.h"

namespace veery::ops {

// indices [..., D], updates, shape, a scalar to start from. Each row of indices picks a slice by
// the output's first D axes, and a slice of the updates is merged into it.
struct ScatterNd {
  static constexpr std::string_view kName = "scatter_nd";
  static constexpr uint32_t kShapeOperands = 1U << 2;
  Combiner combiner = Combiner::sum;
  // Indices pick single elements. Those of a vector need no axis D, and one update may serve all.
  bool sparse = false;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// data, ids (of the shape that the data starts with), count, a scalar to start from
// -> [count, ...], where slice i merges the data's slices with id i. Negative ids are dropped.
struct ReduceSegments {
  static constexpr std::string_view kName = "reduce_segments";
  static constexpr uint32_t kShapeOperands = 1U << 2;
  Combiner combiner = Combiner::sum;
  bool sorted = false;  // Ids that are negative or fall are an error.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// indices, depth, on, off: adds an axis of `depth` elements that is `on` only at the index, and
// all `off` for an index outside it.
struct OneHot {
  static constexpr std::string_view kName = "one_hot";
  static constexpr uint32_t kShapeOperands = 1U << 1;
  int axis = -1;  // Of the output.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// input, update, corner [rank] -> the input with the update at that corner, moved to fit. The
// corner is no shape operand, so that one plan serves every position in a cache.
struct UpdateSlice {
  static constexpr std::string_view kName = "update_slice";

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// input, lengths [batch]: reverses the first lengths[b] steps of each item of the batch.
struct ReverseSequence {
  static constexpr std::string_view kName = "reverse_sequence";
  int sequence_axis = 1;
  int batch_axis = 0;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
