#include "graph/move.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace veery {
namespace {

void copy(std::span<const MoveAxis> axes, int64_t size, const std::byte* from, std::byte* to) {
  const MoveAxis axis = axes.empty() ? MoveAxis{} : axes.front();
  const MoveAxis bytes{axis.count, axis.from_stride * size, axis.to_stride * size};
  if (axes.size() <= 1) return copy_strided(static_cast<int>(size), bytes, from, to);
  for (int64_t i = 0; i < axis.count; ++i) {
    copy(axes.subspan(1), size, from + i * bytes.from_stride, to + i * bytes.to_stride);
  }
}

template <size_t kSize>
void copy_sized(const MoveAxis& axis, const std::byte* from, std::byte* to) {
  const auto [count, from_stride, to_stride] = axis;
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * to_stride, from + i * from_stride, kSize);
}

}  // namespace

void copy_strided(int element_size, const MoveAxis& bytes, const std::byte* from, std::byte* to) {
  static constexpr std::array kBySize{copy_sized<1>, copy_sized<2>, copy_sized<4>, copy_sized<8>,
                                      copy_sized<16>};
  kBySize[std::countr_zero(static_cast<unsigned>(element_size))](bytes, from, to);
}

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
    const Move simplest = simplified(move);
    const TensorView& to = outputs[move.output];
    const auto size = static_cast<int64_t>(size_of(to.dtype()));
    copy(simplest.axes, size, inputs[move.input].bytes() + simplest.from_offset * size,
         to.bytes() + simplest.to_offset * size);
  }
}

}  // namespace veery
