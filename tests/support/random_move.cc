#include "support/random_move.h"

#include <numeric>

#include "ops/movement.h"

namespace veery::testing {

ValueId rearranged(RandomGraph& g, ValueId x) {
  const Shape shape = g[x].shape;
  const TensorType type = g[x].type;
  const int axis = g.between(0, shape.rank() - 1);
  std::vector<int32_t> list(shape.rank());
  switch (g.between(0, 6)) {
    case 0:
      std::iota(list.begin(), list.end(), 0);
      std::swap(list[axis], list[g.between(0, shape.rank() - 1)]);
      return g.move(ops::Transpose{}, {x, g.integers(list)});
    case 1:
      list[axis] = g.between(0, static_cast<int>(shape[axis]) - 1);
      return g.move(ops::Slice{}, {x, g.integers(list), g.integers(std::vector(list.size(), -1))});
    case 2:
      return g.move(ops::Concat{axis}, {x, g.constant(type, shape), g.input(type, shape)});
    case 3:
      list.resize(2 * list.size());
      list[2 * axis + g.between(0, 1)] = g.between(1, 4);
      return g.move(ops::Pad{}, {x, g.integers(list, {shape.rank(), 2}), g.constant(type, {})});
    case 4:
      for (int32_t& repeats : list) repeats = g.between(1, 2);
      return g.move(ops::Tile{}, {x, g.integers(list)});
    case 5:
      return g.move(ops::Reverse{}, {x, g.integers({axis})});
    default:
      return g.move(ops::Reshape{}, {x, g.integers({static_cast<int32_t>(shape[axis]), -1})});
  }
}

}  // namespace veery::testing
