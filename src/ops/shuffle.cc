#include "ops/shuffle.h"

#include "ops/checks.h"
#include "ops/movement_parts.h"

namespace veery::ops {

void ChannelShuffle::check(const Operands& operands) const {
  require_counts(operands, 1);
  require(groups > 0, "the number of groups cannot be {}", groups);
  check_moved_types(operands, 0);
  require_types(operands, operands.in(0).type->quantization.scales.size() <= 1);
}

void ChannelShuffle::infer(const Operands& operands) const {
  const Shape& shape = operands.in(0).shape;
  const int64_t channels = shape[resolve_axis(axis, shape.rank())];
  require(channels % groups == 0, "{} groups do not divide {} channels", groups, channels);
  operands.out().shape = shape;
}

std::vector<Move> ChannelShuffle::moves(const Operands& operands) const {
  const Shape& shape = operands.in(0).shape;
  const int along = resolve_axis(axis, shape.rank());
  const int64_t members = shape[along] / groups;
  const int64_t run = shape.product(along + 1, shape.rank());
  return {{.axes = {{shape.product(0, along), shape[along] * run, shape[along] * run},
                    {members, run, groups * run},
                    {groups, members * run, run},
                    {run, 1, 1}}}};
}

}  // namespace veery::ops
