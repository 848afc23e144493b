#include "backends/cpu/composed_moves.h"

#include <algorithm>

namespace veery::cpu {

// A position in the tensor between the two has one digit per axis of `inner`. The moves compose if
// each step of `outer` changes a single digit, and no sum of steps carries into the next.
std::optional<Move> composed(const Move& inner, const Move& outer) {
  if (outer.from_offset != 0) return std::nullopt;
  Move result{inner.input, outer.output, inner.from_offset, outer.to_offset};
  std::vector<int64_t> reached(inner.axes.size());
  for (MoveAxis rest : outer.axes) {
    const auto place = std::ssize(result.axes);
    while (rest.count > 1 && rest.from_stride != 0) {
      const auto digit = std::ranges::find_if(
          inner.axes, [&](const MoveAxis& axis) { return axis.to_stride <= rest.from_stride; });
      if (digit == inner.axes.end() || rest.from_stride % digit->to_stride != 0)
        return std::nullopt;
      const int64_t step = rest.from_stride / digit->to_stride;
      const int64_t count = std::min(rest.count, (digit->count - 1) / step + 1);
      if (count < rest.count && (count * step != digit->count || rest.count % count != 0))
        return std::nullopt;
      if ((reached[digit - inner.axes.begin()] += (count - 1) * step) >= digit->count)
        return std::nullopt;
      result.axes.insert(result.axes.begin() + place,
                         {count, step * digit->from_stride, rest.to_stride});
      rest = {rest.count / count, rest.from_stride * count, rest.to_stride * count};
    }
    if (rest.count > 1) result.axes.push_back(rest);
  }
  return result;
}

int64_t source_offset(const Move& move, int64_t position) {
  int64_t offset = move.from_offset;
  for (const MoveAxis& axis : move.axes)
    offset += position / axis.to_stride % axis.count * axis.from_stride;
  return offset;
}

}  // namespace veery::cpu
