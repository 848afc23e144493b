#include "backends/cpu/lowering.h"

#include "backends/cpu/composed_moves.h"
#include "graph/fail.h"
#include "graph/levers.h"

namespace veery::cpu {
namespace {

int32_t rebase_offset(const TensorType& type) { return type.dtype == DType::int8 ? 128 : 0; }

Move whole_move(const Plane& plane) { return {.axes = {{plane.pixels * plane.channels, 1, 1}}}; }

}  // namespace

Storage storage_of(const TensorType& type) {
  if (type.dtype == DType::float32) return kFloat;
  const bool byte = type.dtype == DType::int8 || type.dtype == DType::uint8;
  require_supported(byte || type.dtype == DType::int16, "no {} kernel", type.dtype);
  require_supported(type.per_tensor(), "{} needs one scale", type.dtype);
  const IntegerRange range = range_of(type.dtype);
  require_supported(type.zero_point() >= range.lowest && type.zero_point() <= range.highest,
                    "the zero point is outside {}", type.dtype);
  return byte ? kByte : kShort;
}

Affine affine_of(const TensorType& type) {
  if (type.dtype == DType::float32) return {1, 0};
  return {type.scale(), type.zero_point() + rebase_offset(type)};
}

OutputRange output_range(const TensorType& type, ops::Clamp clamp) {
  if (type.dtype == DType::float32) return {clamp.low, clamp.high, 0};
  const IntegerRange range = ops::clamped_range(type, clamp);
  return {static_cast<float>(range.lowest + rebase_offset(type)),
          static_cast<float>(range.highest + rebase_offset(type)), affine_of(type).zero_point};
}

const Stage* Lowering::producer(PlaneId plane) const {
  return producers_[plane] < 0 ? nullptr : &graph_.stages[producers_[plane]];
}

const Stage* Lowering::copy_that_makes(PlaneId plane) const {
  const Stage* stage = producer(plane);
  return stage != nullptr && stage->moves.size() == 1 && is_on(Lever::transposes) ? stage : nullptr;
}

const Node* Lowering::node_of(ValueId value) const {
  const auto writer = writers_.find(value);
  return writer == writers_.end() ? nullptr : writer->second;
}

ValueId Lowering::before_reshapes(ValueId value) const {
  const auto source = reshaped.find(value);
  return source == reshaped.end() ? value : source->second;
}

const Node* Lowering::binary_of(ValueId value, ops::Binary::Kind kind) const {
  const Node* node = node_of(value);
  const ops::Binary* binary = node != nullptr ? node->op.as<ops::Binary>() : nullptr;
  if (binary == nullptr || binary->kind != kind || binary->clamp != ops::Clamp{}) return nullptr;
  return node;
}

std::optional<TensorView> Lowering::single_constant(ValueId value) const {
  const TensorView view = plan().view(value);
  if (!plan().graph().is_constant(value) || view.data == nullptr || view.element_count() != 1)
    return std::nullopt;
  return view;
}

void Lowering::credit(std::span<const Node* const> nodes) {
  for (const Node* node : nodes) {
    if (std::ranges::find(nodes_, node) == nodes_.end()) nodes_.push_back(node);
  }
}

PlaneId Lowering::input(ValueId value) {
  if (type(value).dtype != DType::int8) return raw_input(value);
  if (const auto known = rebased_.find(value); known != rebased_.end()) return known->second;
  const TensorView view = plan().view(value);
  if (view.data == nullptr || !plan().graph().is_constant(value)) {
    return rebased_[value] = flipped(raw_input(value));
  }
  auto data = std::make_shared<Buffer>(view.byte_size());
  kernels().copy({{view.bytes(), 0}, 1, view.element_count(), {data->data(), 0}}, 0x80);
  Plane constant = plane_for(value);
  constant.buffer = plan().fixed(std::move(data));
  return rebased_[value] = add_plane(constant);
}

PlaneId Lowering::raw_input(ValueId value) {
  if (const auto known = raw_.find(value); known != raw_.end()) return known->second;
  if (const auto known = rebased_.find(value);
      known != rebased_.end() && !plan().graph().is_constant(value)) {
    return raw_[value] = flipped(known->second);
  }
  Plane external = plane_for(value);
  external.buffer = plan().buffer(value);
  return raw_[value] = add_plane(external);
}

void Lowering::define(ValueId value, PlaneId plane) {
  const PlaneId shaped = with_channels(plane, plane_for(value).channels);
  (type(value).dtype == DType::int8 ? rebased_ : raw_)[value] = shaped;
}

void Lowering::define_raw(ValueId value, PlaneId plane) {
  raw_[value] = with_channels(plane, plane_for(value).channels);
}

void Lowering::end(const Node& node) {
  for (const ValueId value : node.outputs) {
    writers_[value] = &node;
    if (!plan().escapes(value) || shape(value).element_count() == 0) continue;
    byte_functions.erase(value);
    padded_images.erase(value);
    PlaneId result = raw_input(value);
    if (const Plane taken = plane(result); taken.buffer >= 0) {
      result = add({whole_move(taken)}, {result}, plane_for(value));
    }
    graph_.planes[result].buffer = plan().buffer(value);
  }
}

Plane Lowering::plane_for(const Shape& shape, size_t element_size) {
  const int last = std::max(shape.rank() - 1, 0);
  return {shape.product(0, last), shape.product(last, shape.rank()),
          static_cast<int>(element_size)};
}

PlaneId Lowering::add_plane(Plane plane) {
  graph_.planes.push_back(plane);
  producers_.push_back(-1);
  return static_cast<PlaneId>(graph_.planes.size() - 1);
}

PlaneId Lowering::add(Stage stage, Plane output) {
  stage.output = add_plane({output.pixels, output.channels, output.element_size});
  stage.nodes = nodes_;
  if (stage.routine && stage.routine->traits.multiplies) {
    stage.multiply_adds = plan().multiply_adds(*nodes_[0]);
  }
  producers_[stage.output] = static_cast<int>(graph_.stages.size());
  return graph_.stages.emplace_back(std::move(stage)).output;
}

PlaneId Lowering::add(std::unique_ptr<Routine> routine, std::vector<PlaneId> inputs, Plane output) {
  return add(Stage{.routine = std::move(routine), .inputs = std::move(inputs)}, output);
}

PlaneId Lowering::add(PointwiseOp op, std::vector<PlaneId> inputs, Plane output) {
  op.a.input = 0;
  op.a.element_size = plane(inputs[0]).element_size;
  if (op.b) {
    op.b->input = 1;
    op.b->element_size = op.a.element_size;
  }
  op.output_size = output.element_size;
  return add(Stage{.inputs = std::move(inputs), .epilogue = {std::move(op)}}, output);
}

PlaneId Lowering::add(std::vector<Move> moves, std::vector<PlaneId> inputs, Plane output) {
  for (Move& move : moves) move = simplified(std::move(move));
  // A transpose or broadcast of a copy can read the original. Reshapes and slices are often free.
  while (moves.size() == 1 && moves[0].axes.size() > 1) {
    const PlaneId input = inputs[moves[0].input];
    const Stage* copy = copy_that_makes(input);
    if (copy == nullptr || moves[0].element_count() < plane(input).pixels * plane(input).channels)
      break;
    const std::optional<Move> direct = composed(copy->moves[0], moves[0]);
    if (!direct) break;
    credit(copy->nodes);
    inputs = {copy->inputs[direct->input]};
    moves = {simplified(*direct)};
    moves[0].input = 0;
  }
  return add(Stage{.inputs = std::move(inputs), .moves = std::move(moves)}, output);
}

PlaneId Lowering::with_channels(PlaneId id, int64_t channels) {
  const Plane from = plane(id);
  if (from.channels == channels) return id;
  return add({whole_move(from)}, {id},
             {from.pixels * from.channels / channels, channels, from.element_size});
}

PlaneId Lowering::flipped(PlaneId id) {
  return add(
      {.name = "rebase", .kernel = kernels().pointwise.flip_sign_bit, .cycles_per_vector = 0.3},
      {id}, plane(id));
}

PlaneId Lowering::to_float(PlaneId id, const TensorType& type) {
  if (type.dtype == DType::float32) return id;
  return add({.name = "dequantize",
              .kernel = kernels().pointwise.dequantize[size_of(type.dtype) == 1 ? kByte : kShort],
              .params = {.a = affine_of(type), .range = kUnbounded}},
             {id}, {plane(id).pixels, plane(id).channels, sizeof(float)});
}

PlaneId Lowering::from_float(PlaneId id, const TensorType& type, ops::Clamp clamp) {
  if (type.dtype == DType::float32 && clamp == ops::Clamp{}) return id;
  return add(
      {.name = type.dtype == DType::float32 ? "clamp" : "quantize",
       .kernel = kernels().pointwise.quantize[storage_of(type)],
       .params = {.output_multiplier = 1.0F / type.scale(), .range = output_range(type, clamp)}},
      {id}, {plane(id).pixels, plane(id).channels, static_cast<int>(size_of(type.dtype))});
}

}  // namespace veery::cpu
