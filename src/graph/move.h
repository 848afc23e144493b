// Every primitive that only rearranges elements (reshape, slice, transpose, concatenate, pad, tile)
// describes itself as strided block copies. A backend that can do those has all of them, and can
// see which need no copy at all.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "veery/tensor.h"

namespace veery {

struct MoveAxis {
  int64_t count = 1;
  int64_t from_stride = 0;  // In elements. Zero repeats; negative reverses.
  int64_t to_stride = 0;

  bool operator==(const MoveAxis&) const = default;
};

// A primitive's moves together write each element of its outputs exactly once. They copy stored
// bytes, so an input that is moved has its output's type, quantization included.
struct Move {
  int input = 0;
  int output = 0;
  int64_t from_offset = 0;
  int64_t to_offset = 0;
  std::vector<MoveAxis> axes{};  // Outermost first; none for a single element.

  int64_t element_count() const;
};

// The same move with as few axes as possible, ordered by their stride in the output.
Move simplified(Move move);

// Copies element by element along one axis, whose strides are in bytes.
void copy_strided(int element_size, const MoveAxis& bytes, const std::byte* from, std::byte* to);

// The reference evaluation.
void apply_moves(std::span<const Move> moves, std::span<const TensorView> inputs,
                 std::span<const TensorView> outputs);

}  // namespace veery
