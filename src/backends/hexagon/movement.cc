// Every primitive that only rearranges bytes.
#include "backends/hexagon/numbers.h"
#include "backends/hexagon/routine.h"

namespace veery::hexagon {
namespace {

bool copies_whole(Lowering& lowering, const Node& node, const Move& move) {
  const int64_t count = move.element_count();
  const std::vector<MoveAxis> axes = simplified(move).axes;
  return count == lowering.shape(node.inputs[move.input]).element_count() &&
         count == lowering.shape(node.outputs[move.output]).element_count() &&
         (axes.empty() || (axes.size() == 1 && axes[0].from_stride == 1));
}

void lower(Lowering& lowering, const Node& node, const WeightsPointer& /*none*/) {
  std::vector<TensorView> outputs = lowering.plan().views(node.outputs);
  std::vector<std::optional<Ref>> places(outputs.size());
  for (const Move& move : node.op.moves({lowering.plan().views(node.inputs), outputs})) {
    if (move.element_count() == 0) continue;
    const Ref from = lowering.input(node.inputs[move.input]);
    if (copies_whole(lowering, node, move)) {
      lowering.define(node.outputs[move.output], from);
      continue;
    }
    if (!places[move.output]) places[move.output] = lowering.output(node.outputs[move.output]);
    add_copy(lowering, move, from, *places[move.output]);
  }
}

}  // namespace

void add_copy(Lowering& lowering, const Move& move, Ref from, Ref to) {
  if (move.element_count() == 0) return;
  const Move simplest = simplified(move);
  std::vector<Loop> loops;
  for (const auto& [count, from_stride, to_stride] : simplest.axes) {
    loops.push_back({narrow(count), narrow(from_stride), 0, narrow(to_stride)});
  }
  if (loops.empty()) loops.push_back({1});
  from.offset += simplest.from_offset;
  to.offset += simplest.to_offset;
  const int64_t lines = move.element_count() / loops.back().count;
  lowering.add({.kernel = Kernel::copy, .input = from, .output = to}, Copy{lowering.list(loops)},
               static_cast<double>(move.element_count() + 20 * lines));
}

std::optional<Routine> take_movement(const Graph& graph, const Node& node) {
  if (!node.op.traits().moves_only) return std::nullopt;
  for (const ValueId id : node.outputs) require_bytes(graph.values[id].type.dtype);
  return Routine{"move", lower};
}

}  // namespace veery::hexagon
