// Every primitive that describes itself as moves.
#include <algorithm>
#include <unordered_map>

#include "backends/cpu/cpu_node.h"
#include "ops/movement.h"

namespace veery::cpu {
namespace {

// Notes a border around an image, for the windows that read it.
void note_padding(Lowering& lowering, const Node& node, const Move& interior) {
  const Shape image = lowering.shape(node.inputs[0]);
  const Shape padded = lowering.shape(node.outputs[0]);
  const TensorView fill = lowering.plan().view(node.inputs[2]);
  const bool numeric = fill.dtype() == DType::float32 || fill.type->per_tensor();
  if (image.rank() != 4 || image[0] != padded[0] || image[3] != padded[3] || !numeric ||
      !lowering.plan().graph().is_constant(node.inputs[2]) || fill.data == nullptr ||
      interior.from_offset != 0 || interior.element_count() != image.element_count()) {
    return;
  }
  const int64_t pixel = interior.to_offset / padded[3];
  const TensorView as_image{&lowering.type(node.inputs[0]), {}, fill.data};
  lowering.padded_images[node.outputs[0]] = {
      node.inputs[0], {pixel / padded[2], pixel % padded[2]}, real_values(as_image)[0], &node};
}

void lower_output(Lowering& lowering, const Node& node, ValueId output, std::vector<Move> moves) {
  // Where the forms are mixed, the raw one is cheaper: an epilogue can give it.
  const auto is_rebased = [&](const Move& move) {
    return lowering.is_held_rebased(node.inputs[move.input]);
  };
  const auto can_be_rebased = [&](const Move& move) {
    return is_rebased(move) || lowering.plan().graph().is_constant(node.inputs[move.input]);
  };
  const bool rebased =
      std::ranges::any_of(moves, is_rebased) && std::ranges::all_of(moves, can_be_rebased);
  std::vector<PlaneId> inputs;
  std::unordered_map<ValueId, int> positions;
  for (Move& move : moves) {
    if (node.op.as<ops::Pad>() != nullptr && move.input == 0) note_padding(lowering, node, move);
    const ValueId value = node.inputs[move.input];
    const auto [position, is_new] = positions.try_emplace(value, inputs.size());
    if (is_new) inputs.push_back(rebased ? lowering.input(value) : lowering.raw_input(value));
    move.input = position->second;
  }
  const Plane plane = lowering.plane_for(output);
  const std::vector<MoveAxis> axes = simplified(moves[0]).axes;
  const bool is_reshape = moves.size() == 1 && lowering.plane(inputs[0]).bytes() == plane.bytes() &&
                          (axes.empty() || (axes.size() == 1 && axes[0].from_stride == 1));
  if (const ValueId source = positions.begin()->first;
      is_reshape && lowering.type(source) == lowering.type(output)) {
    lowering.reshaped[output] = lowering.before_reshapes(source);
  }
  const PlaneId result = is_reshape ? inputs[0] : lowering.add(std::move(moves), inputs, plane);
  if (rebased) {
    lowering.define(output, result);
  } else {
    lowering.define_raw(output, result);
  }
}

void lower(Lowering& lowering, const Node& node) {
  const std::vector<TensorView> inputs = lowering.plan().views(node.inputs);
  std::vector<TensorView> outputs = lowering.plan().views(node.outputs);
  std::vector<std::vector<Move>> by_output(outputs.size());
  for (Move& move : node.op.moves({inputs, outputs})) {
    if (move.element_count() > 0) by_output[move.output].push_back(std::move(move));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!by_output[i].empty())
      lower_output(lowering, node, node.outputs[i], std::move(by_output[i]));
  }
}

}  // namespace

std::unique_ptr<CpuNode> take_movement(const NodeContext& context) {
  if (!context.node.op.traits().moves_only) return nullptr;
  return lowered_by([&node = context.node](Lowering& lowering) { lower(lowering, node); });
}

}  // namespace veery::cpu
