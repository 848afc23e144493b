#include "graph/move.h"

#include <algorithm>
#include <cstring>

namespace veery {
namespace {

void copy(std::span<const MoveAxis> axes, int64_t size, const std::byte* from, std::byte* to) {
  if (axes.empty()) {
    std::memcpy(to, from, size);
    return;
  }
  const MoveAxis& axis = axes.front();
  for (int64_t i = 0; i < axis.count; ++i) {
    copy(axes.subspan(1), size, from + i * axis.from_stride * size, to + i * axis.to_stride * size);
  }
}

}  // namespace

int64_t Move::element_count() const {
  int64_t count = 1;
  for (const MoveAxis& axis : axes) count *= axis.count;
  return count;
}

Move simplified(Move move) {
  std::erase_if(move.axes, [](const MoveAxis& axis) { return axis.count == 1; });
  for (MoveAxis& axis : move.axes) {
    if (axis.to_stride >= 0) continue;
    move.from_offset += (axis.count - 1) * axis.from_stride;
    move.to_offset += (axis.count - 1) * axis.to_stride;
    axis = {axis.count, -axis.from_stride, -axis.to_stride};
  }
  std::ranges::sort(move.axes, std::greater{}, &MoveAxis::to_stride);
  std::vector<MoveAxis> merged;
  for (const MoveAxis& axis : move.axes) {
    if (!merged.empty() && merged.back().from_stride == axis.count * axis.from_stride &&
        merged.back().to_stride == axis.count * axis.to_stride) {
      merged.back() = {merged.back().count * axis.count, axis.from_stride, axis.to_stride};
    } else {
      merged.push_back(axis);
    }
  }
  move.axes = std::move(merged);
  return move;
}

void apply_moves(std::span<const Move> moves, std::span<const TensorView> inputs,
                 std::span<const TensorView> outputs) {
  for (const Move& move : moves) {
    if (move.element_count() == 0) continue;
    const TensorView& to = outputs[move.output];
    const auto size = static_cast<int64_t>(size_of(to.dtype()));
    copy(move.axes, size, inputs[move.input].bytes() + move.from_offset * size,
         to.bytes() + move.to_offset * size);
  }
}

}  // namespace veery
