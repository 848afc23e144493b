#include "support/random_graph.h"

#include <cstring>

namespace veery::testing {

int64_t RandomGraph::channels(int most) {
  const int count = chance(0.4)
                        ? between(1, 9)
                        : pick({4, 8, 16, 32, 48, 64, 128}) + between(-1, 1) * between(0, 1);
  return count <= most ? count : between(1, most);
}

Shape RandomGraph::any_shape(int rank, int most) {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis)
    shape.push_back(axis + 1 < rank ? between(1, most) : channels());
  return shape;
}

ops::Clamp RandomGraph::clamp() {
  return pick<ops::Clamp>({{}, {}, {.low = 0}, {0, 1.5F}, {-1, 1}});
}

ops::WindowAxis RandomGraph::window_axis(int most_dilation) {
  ops::WindowAxis axis{.stride = pick({1, 1, 1, 2, 2, 3}),
                       .dilation = chance(0.7) ? 1 : between(1, most_dilation)};
  if (chance(0.6)) {
    axis.padding = ops::Padding::same;
  } else if (chance(0.5)) {
    axis.before = between(0, 2);
    axis.after = between(0, 2);
  }
  return axis;
}

TensorType RandomGraph::activation_type(float reach) {
  if (!quantized()) return {};
  if (numerics_ == Numerics::int16)
    return {DType::int16, {{reach / 32768 * real(0.7F, 1.4F)}, {0}}};
  const bool is_signed = numerics_ == Numerics::int8;
  return {is_signed ? DType::int8 : DType::uint8,
          {{reach / 128 * real(0.7F, 1.4F)}, {between(-40, 40) + (is_signed ? 0 : 128)}}};
}

Tensor RandomGraph::draw(const TensorType& type, const Shape& shape, float reach) {
  const Tensor tensor(type, shape);
  if (type.dtype == DType::float32) {
    for (float& value : tensor.view().as<float>()) value = real(-reach, reach);
  } else {
    std::generate_n(static_cast<uint8_t*>(tensor.view().data), tensor.view().byte_size(),
                    std::ref(random_));
  }
  return tensor;
}

ValueId RandomGraph::input(const TensorType& type, const Shape& shape) {
  return input(draw(type, shape, 2));
}

ValueId RandomGraph::input(const Tensor& value) {
  inputs_.push_back(value);
  return graph_.inputs.emplace_back(graph_.add_value(*value.view().type, value.view().shape));
}

ValueId RandomGraph::constant(const TensorType& type, const Shape& shape) {
  return constant(draw(type, shape, 2));
}

ValueId RandomGraph::constant(const Tensor& value) {
  const TensorView& view = value.view();
  return graph_.add_value(*view.type, view.shape,
                          Constant::copy_of({view.bytes(), view.byte_size()}));
}

ValueId RandomGraph::integers(const std::vector<int32_t>& values, const Shape& shape) {
  return graph_.add_value({DType::int32}, shape,
                          Constant::copy_of(std::as_bytes(std::span(values))));
}

std::vector<ValueId> RandomGraph::with_weights(ValueId input, const Shape& shape, int axis) {
  const int64_t outputs = shape[axis];
  const float reach =
      1.5F / std::sqrt(static_cast<float>(shape.element_count()) / static_cast<float>(outputs));
  TensorType type;
  if (numerics_ == Numerics::uint8) {
    type = {DType::uint8,
            {{reach / 128}, {pick({0, 128, 255, between(90, 160), between(90, 160)})}}};
  } else if (numerics_ != Numerics::float32) {
    type = {DType::int8, {.axis = axis}};
    for (int64_t i = chance(0.7) ? outputs : 1; i > 0; --i) {
      type.quantization.scales.push_back(reach / 128 * real(0.5F, 1.5F));
      type.quantization.zero_points.push_back(0);
    }
  }
  std::vector<ValueId> inputs{input, constant(draw(type, shape, reach))};
  if (chance(0.2)) return inputs;
  if (numerics_ == Numerics::int16) {
    const Tensor wide({DType::int64}, {outputs});
    for (int64_t& bias : wide.view().as<int64_t>()) bias = between(-800000, 800000);
    return {input, inputs[1], constant(wide)};
  }
  std::vector<int32_t> biases(outputs);
  for (int32_t& bias : biases) bias = between(-3000, 3000);
  inputs.push_back(quantized() ? integers(biases) : constant(draw({}, {outputs}, 0.5F)));
  return inputs;
}

ValueId RandomGraph::add(Op op, std::vector<ValueId> inputs, const TensorType& type) {
  std::vector<TensorView> views = graph_.views(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != kNoValue && graph_.is_constant(inputs[i]))
      views[i].data = graph_.values[inputs[i]].constant->load()->data();
  }
  std::array outputs{TensorView{&type}};
  op.check({views, outputs});
  op.infer({views, outputs});
  const ValueId output = graph_.add_value(type, outputs[0].shape);
  graph_.operator_names.emplace_back(op.traits().name);
  graph_.nodes.push_back(
      {std::move(op), std::move(inputs), {output}, static_cast<int>(graph_.nodes.size())});
  return output;
}

ValueId RandomGraph::move(Op op, std::vector<ValueId> inputs) {
  const TensorType type = graph_.values[inputs[0]].type;
  return add(std::move(op), std::move(inputs), type);
}

Module RandomGraph::module() const {
  Module module{{graph_}, {}, state_count_};
  module.graphs[0].source_values = static_cast<int>(graph_.values.size());
  module.graphs[0].outputs.push_back(graph_.nodes.back().outputs[0]);
  return module;
}

std::vector<Tensor> RandomGraph::run(Executor& executor, Profiler* profiler) const {
  Frame& frame = executor.entry(0);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    std::memcpy(frame.tensor(graph_.inputs[i]).data, inputs_[i].view().data,
                inputs_[i].view().byte_size());
  }
  executor.run(0, profiler);
  std::vector<Tensor> outputs;
  for (const ValueId id : executor.executable().schedules()[0].graph.outputs)
    outputs.emplace_back(frame.tensor(id));
  return outputs;
}

}  // namespace veery::testing
