#include "backends/plugin/description.h"

namespace veery::plugin {

std::vector<ValueId> operands_of(const Node& node) {
  std::vector<ValueId> ids = node.inputs;
  ids.insert(ids.end(), node.outputs.begin(), node.outputs.end());
  return ids;
}

Description::Description(const Graph& graph, const Node& node, Operation operation,
                         std::vector<TensorView> views)
    : operation_(std::move(operation)),
      views_(std::move(views)),
      type_names_(views_.size()),
      tensors_(views_.size()) {
  for (const auto& [name, values] : operation_.attributes) {
    attributes_.push_back({name, values.size(), values.data()});
  }
  const std::vector<ValueId> ids = operands_of(node);
  for (size_t i = 0; i < ids.size(); ++i) {
    tensors_[i].id = ids[i];
    if (ids[i] == kNoValue) continue;
    const TensorView& view = views_[i];
    const Quantization& quantization = view.type->quantization;
    type_names_[i] = name_of(view.dtype());
    tensors_[i] = {.id = ids[i],
                   .type = type_names_[i].c_str(),
                   .rank = static_cast<size_t>(view.shape.rank()),
                   .shape = view.shape.begin(),
                   .scale_count = quantization.scales.size(),
                   .scales = quantization.scales.data(),
                   .zero_points = quantization.zero_points.data(),
                   .scale_axis = quantization.axis,
                   .scale_block = quantization.block_size,
                   .is_constant = graph.is_constant(ids[i]) ? 1 : 0,
                   .data = view.data};
  }
  node_ = {.operation = operation_.name,
           .attribute_count = attributes_.size(),
           .attributes = attributes_.data(),
           .input_count = node.inputs.size(),
           .inputs = tensors_.data(),
           .output_count = node.outputs.size(),
           .outputs = tensors_.data() + node.inputs.size()};
}

}  // namespace veery::plugin
