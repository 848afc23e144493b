#include "backends/opencl/movement.h"

#include "backends/opencl/routine.h"
#include "graph/fail.h"

namespace veery::opencl {
namespace {

bool is_dense(const Move& move) {
  return move.axes.empty() || (move.axes.size() == 1 && move.axes[0].from_stride == 1);
}

// Takes the elements two at a time, if that copies the same bytes.
bool join_pairs(Move& move) {
  if (move.axes.empty()) return false;
  MoveAxis& inner = move.axes.back();
  const std::span outer(move.axes.data(), move.axes.size() - 1);
  int64_t all = inner.count | move.from_offset | move.to_offset;
  for (const MoveAxis& axis : outer) all |= axis.from_stride | axis.to_stride;
  if (inner.from_stride != 1 || inner.to_stride != 1 || all % 2 != 0) return false;
  for (MoveAxis& axis : outer) axis = {axis.count, axis.from_stride / 2, axis.to_stride / 2};
  inner.count /= 2;
  move.from_offset /= 2;
  move.to_offset /= 2;
  return true;
}

void lower_output(Lowering& lowering, ValueId output, std::span<const Move> moves) {
  const Node& node = lowering.node();
  const Format format = lowering.format_for(output);
  const ValueId first = node.inputs[moves[0].input];
  if (moves.size() == 1 && is_dense(simplified(moves[0])) &&
      lowering.shape(first).element_count() == moves[0].element_count()) {
    const Access reshaped = lowering.input(first, format);
    if (reshaped.space == kArena) return lowering.define(output, reshaped);
  }
  const Access to = lowering.output(output, format);
  for (const Move& move : moves) {
    add_move(lowering, "move", move, lowering.type(output).dtype,
             lowering.input(node.inputs[move.input], format), to);
  }
}

void lower(Lowering& lowering, const Weights& /*weights*/) {
  const Node& node = lowering.node();
  std::vector<TensorView> outputs = lowering.plan().views(node.outputs);
  std::vector<Move> moves = node.op.moves({lowering.plan().views(node.inputs), outputs});
  std::erase_if(moves, [](const Move& move) { return move.element_count() == 0; });
  std::ranges::stable_sort(moves, {}, &Move::output);
  for (auto first = moves.begin(), end = first; first != moves.end(); first = end) {
    end = std::ranges::upper_bound(moves, first->output, {}, &Move::output);
    lower_output(lowering, node.outputs[first->output], {first, end});
  }
}

}  // namespace

void add_move(Lowering& lowering, std::string name, const Move& move, DType dtype, Access from,
              Access to) {
  if (move.element_count() == 0) return;
  constexpr int kWidestUnit = 16;
  Move units = simplified(move);
  auto unit = static_cast<int>(size_of(dtype, to.format));
  while (unit < kWidestUnit && join_pairs(units)) unit *= 2;
  Launch launch =
      lowering.launch(kMove, units.element_count(), from,
                      MoveArguments{lowering.layout(units.axes), unit, narrow(units.from_offset),
                                    narrow(units.to_offset)});
  launch.job.output = to;
  lowering.add(std::move(name), std::move(launch));
}

std::optional<Routine> take_movement(const NodeContext& context) {
  if (!context.node.op.traits().moves_only) return std::nullopt;
  for (const ValueId id : context.node.outputs) {
    require_supported(context.graph.values[id].type.dtype != DType::string,
                      "no kernel for strings");
  }
  return Routine{{kMove}, lower};
}

}  // namespace veery::opencl
