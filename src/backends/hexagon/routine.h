// How the backend takes a node. The support query and compiling both call these functions, and
// after them only a resize past a limit can fail.
#pragma once

#include <functional>
#include <optional>

#include "backends/hexagon/lowering.h"

namespace veery::hexagon {

struct Routine {
  std::string_view name;
  // Called only if an output has elements. The weights are input 1, if there is a packing.
  std::function<void(Lowering&, const Node&, const WeightsPointer&)> lower;
  std::optional<Packing> packing{};
};

// Each gives nothing for a primitive of another family, and throws `unsupported`, with the reason,
// for one of its own that it cannot run.
std::optional<Routine> take_product(const Graph& graph, const Node& node);
std::optional<Routine> take_pool(const Graph& graph, const Node& node);
std::optional<Routine> take_unary(const Graph& graph, const Node& node);
std::optional<Routine> take_binary(const Graph& graph, const Node& node);
std::optional<Routine> take_softmax(const Graph& graph, const Node& node);
std::optional<Routine> take_movement(const Graph& graph, const Node& node);

void add_copy(Lowering& lowering, const Move& move, Ref from, Ref to);

}  // namespace veery::hexagon
