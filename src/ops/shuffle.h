// Interleaving the groups of an axis, as ShuffleNet does between grouped convolutions.
#pragma once

#include "graph/op.h"

namespace veery::ops {

// Along an axis of C elements, output k * groups + g is input g * C / groups + k.
struct ChannelShuffle {
  static constexpr std::string_view kName = "channel_shuffle";
  int groups = 1;
  int axis = -1;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  std::vector<Move> moves(const Operands& operands) const;
};

}  // namespace veery::ops
