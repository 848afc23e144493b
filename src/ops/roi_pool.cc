#include "ops/roi_pool.h"

#include <cmath>

#include "graph/checkpoint.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/roi_align.h"

namespace veery::ops {
namespace {

RoiAlign with_same_operands(const RoiPool& pool) {
  return {.size = pool.size, .scale = pool.scale, .strict = true};
}

struct Pixels {
  int64_t first;
  int64_t last;  // Not included.

  int64_t size() const { return last - first; }
};

// Of each cell along one axis.
std::vector<Pixels> cells_of(float start, float end, int cells, int64_t extent) {
  const float first = std::round(start);
  const float step = (std::round(end) - first + 1) / static_cast<float>(cells);
  const auto edge = [&](int cell) { return step * static_cast<float>(cell) + first; };
  std::vector<Pixels> all(cells);
  for (int cell = 0; cell < cells; ++cell) {
    all[cell] = {static_cast<int64_t>(edge(cell)),
                 std::min(static_cast<int64_t>(std::ceil(edge(cell + 1))), extent)};
  }
  return all;
}

}  // namespace

void RoiPool::check(const Operands& operands) const {
  require_counts(operands, 3);
  with_same_operands(*this).check(operands);
  require_types(operands, *operands.in(0).type == *operands.out().type);
}

void RoiPool::infer(const Operands& operands) const { with_same_operands(*this).infer(operands); }

void RoiPool::evaluate(const Operands& operands) const {
  if (operands.out().element_count() == 0) return;
  const Shape& shape = operands.in(0).shape;
  const std::vector<float> input = real_values(operands.in(0));
  const Elements boxes(operands.in(1));
  std::vector<float> best(shape[3]);
  TensorView pixel{operands.out().type, {shape[3]}, operands.out().data};
  for (int64_t box = 0; box < operands.out().shape[0]; ++box) {
    const int64_t image = with_same_operands(*this).region(operands, box).image;
    const auto cells = [&](int axis) {
      const auto corner = [&](int at) {
        return static_cast<float>(boxes.real(4 * box + at - axis)) * scale[axis];
      };
      return cells_of(corner(1), corner(3), size[axis], shape[1 + axis]);
    };
    const std::vector<Pixels> across = cells(1);
    for (const Pixels& rows : cells(0)) {
      for (const Pixels& columns : across) {
        const bool empty = rows.size() <= 0 || columns.size() <= 0;
        if (!empty) checkpoint(static_cast<double>(rows.size() * columns.size() * shape[3]));
        std::ranges::fill(best, empty ? 0 : -std::numeric_limits<float>::infinity());
        for (int64_t y = rows.first; y < rows.last; ++y) {
          for (int64_t x = columns.first; x < columns.last; ++x) {
            const float* from = &input[((image * shape[1] + y) * shape[2] + x) * shape[3]];
            for (size_t i = 0; i < best.size(); ++i) best[i] = std::max(best[i], from[i]);
          }
        }
        assign_real_values(pixel, best);
        pixel.data = pixel.bytes() + pixel.byte_size();
      }
    }
  }
}

}  // namespace veery::ops
