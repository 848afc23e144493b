// What the backend does for a node that it takes. Each family's function returns nothing for a node
// of another family, and throws `unsupported`, with the reason, for one that it has no kernel for.
#pragma once

#include <functional>
#include <optional>

#include "backends/opencl/lowering.h"
#include "backends/opencl/panels.h"

namespace veery::opencl {

struct NodeContext {
  const Graph& graph;
  const Node& node;
  Format floats;

  const Value& input(size_t position) const { return graph.values[node.inputs[position]]; }
  const Value& output() const { return graph.values[node.outputs[0]]; }
};

using Weights = std::shared_ptr<const Memory>;

struct Routine {
  // All that it may launch at any shapes, so that a driver that cannot build one fails early.
  std::vector<KernelName> kernels;
  std::function<void(Lowering&, const Weights&)> lower;
  std::optional<Packing> packing{};  // Of input 1, a constant.
};

std::optional<Routine> take_depthwise(const NodeContext& context);
std::optional<Routine> take_product(const NodeContext& context);
std::optional<Routine> take_elementwise(const NodeContext& context);
std::optional<Routine> take_movement(const NodeContext& context);
std::optional<Routine> take_pool(const NodeContext& context);
std::optional<Routine> take_resize(const NodeContext& context);
std::optional<Routine> take_reduce(const NodeContext& context);
std::optional<Routine> take_softmax(const NodeContext& context);

}  // namespace veery::opencl
