// More primitives that only rearrange elements (movement.h): blocks, borders and diagonals.
#pragma once

#include <vector>

#include "graph/op.h"

namespace veery::ops {

// [N, H * block, W * block, C] -> [N, H, W, block * block * C], or the other way.
struct SpaceToDepth {
  static constexpr std::string_view kName = "space_to_depth";
  int block = 1;
  bool inverse = false;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// input [N, spatial..., C], blocks [spatial axes]: each place within a block gives N items of the
// batch. Or the other way.
struct SpaceToBatch {
  static constexpr std::string_view kName = "space_to_batch";
  static constexpr uint32_t kShapeOperands = 1U << 1;
  bool inverse = false;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// input, crops [rank, 2]: removes that many elements before and after each axis.
struct Crop {
  static constexpr std::string_view kName = "crop";
  static constexpr uint32_t kShapeOperands = 1U << 1;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// input, paddings [rank, 2]: the border is the input's mirror image.
struct MirrorPad {
  static constexpr std::string_view kName = "mirror_pad";
  static constexpr uint32_t kShapeOperands = 1U << 1;
  bool repeats_edge = false;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// input, steps [rank], a scalar fill value, optional paddings [rank, 2]. Puts the elements `steps`
// apart and then pads; a negative padding removes elements.
struct Dilate {
  static constexpr std::string_view kName = "dilate";
  static constexpr uint32_t kShapeOperands = 0b1010;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

// matrices [..., R, C], diagonals [..., min(R, C)] -> the matrices with those diagonals.
struct SetDiagonal {
  static constexpr std::string_view kName = "set_diagonal";
  bool fills = false;  // The first input is instead one value, for the rest of square matrices.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

}  // namespace veery::ops
