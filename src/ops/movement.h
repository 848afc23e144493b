// Primitives that only rearrange elements (graph/move.h). Sizes and axes are int32 or int64 shape
// operands, and a negative axis counts from the end.
#pragma once

#include <vector>

#include "graph/op.h"

namespace veery::ops {

// input, shape. One dimension may be -1, for whatever is left.
struct Reshape {
  static constexpr std::string_view kName = "reshape";
  static constexpr uint32_t kShapeOperands = 1U << 1;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// Removes axes of one element.
struct Squeeze {
  static constexpr std::string_view kName = "squeeze";
  std::vector<int> axes{};  // None means all such axes.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// input, axis: adds an axis of one element, which is the output's `axis`.
struct ExpandDims {
  static constexpr std::string_view kName = "expand_dims";
  static constexpr uint32_t kShapeOperands = 1U << 1;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// input, permutation: the output's axis i is the input's axis permutation[i]. Per-axis scales
// follow their axis, so the two types may differ in Quantization::axis.
struct Transpose {
  static constexpr std::string_view kName = "transpose";
  static constexpr uint32_t kShapeOperands = 1U << 1;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// input, axes.
struct Reverse {
  static constexpr std::string_view kName = "reverse";
  static constexpr uint32_t kShapeOperands = 1U << 1;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// input, begin, size. A size of -1 reaches the end.
struct Slice {
  static constexpr std::string_view kName = "slice";
  static constexpr uint32_t kShapeOperands = 0b110;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// input, begin, end, strides: numpy's basic indexing. Bit i of a mask is about entry i of the
// three.
struct StridedSlice {
  static constexpr std::string_view kName = "strided_slice";
  static constexpr uint32_t kShapeOperands = 0b1110;
  uint32_t begin_mask = 0;  // Set where the entry is left out.
  uint32_t end_mask = 0;
  uint32_t ellipsis_mask = 0;
  uint32_t new_axis_mask = 0;
  uint32_t shrink_axis_mask = 0;  // Set where `begin` is a plain index, which removes its axis.
  bool end_is_offset = false;     // `end` counts from `begin`.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// input, axis, optional sizes -> any number of outputs. Without sizes they are equal; one size may
// be -1, for whatever is left.
struct Split {
  static constexpr std::string_view kName = "split";
  static constexpr uint32_t kShapeOperands = 0b110;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// Any number of inputs.
struct Concat {
  static constexpr std::string_view kName = "concat";
  int axis = 0;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// input, paddings [rank, 2] (before and after each axis), a scalar fill value of the input's type.
struct Pad {
  static constexpr std::string_view kName = "pad";
  static constexpr uint32_t kShapeOperands = 1U << 1;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// input, repeats [rank].
struct Tile {
  static constexpr std::string_view kName = "tile";
  static constexpr uint32_t kShapeOperands = 1U << 1;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// input, shape.
struct BroadcastTo {
  static constexpr std::string_view kName = "broadcast_to";
  static constexpr uint32_t kShapeOperands = 1U << 1;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

}  // namespace veery::ops
