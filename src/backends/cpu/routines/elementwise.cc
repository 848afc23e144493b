#include "backends/cpu/routines/elementwise.h"

#include <algorithm>

#include "backends/cpu/cpu_node.h"
#include "backends/cpu/routines/byte_function.h"
#include "backends/cpu/routines/normalization.h"
#include "graph/fail.h"
#include "ops/elementwise.h"

namespace veery::cpu {
namespace {

class Elementwise final : public Routine {
 public:
  explicit Elementwise(const Plane& output) : element_size_(output.element_size) {
    traits = {.column_granule = output.channels >= 1024 ? 256 : 0,
              .block_pixels = 1,
              .is_elementwise = true};
  }

  // In blocks that stay in the first-level cache from one operation to the next.
  void run(const Task& task) const override {
    if (task.epilogue_size == 1) return task.finish(task.pixels, task.columns);
    const int64_t block = 8192 / element_size_;
    const int64_t pixels = std::max<int64_t>(1, block / task.columns.size());
    for (int64_t pixel = task.pixels.begin; pixel < task.pixels.end; pixel += pixels) {
      for (int64_t column = task.columns.begin; column < task.columns.end; column += block) {
        task.finish({pixel, std::min(task.pixels.end, pixel + pixels)},
                    {column, std::min(task.columns.end, column + block)});
      }
    }
  }

 private:
  int element_size_;
};

PointwiseOp float_op(const PointwiseKernels& kernels, const ops::Unary& unary) {
  using Kind = ops::Unary::Kind;
  switch (unary.kind) {
    case Kind::identity:
      return {"clamp", kernels.identity};
    case Kind::abs:
      return {"abs", kernels.abs};
    case Kind::neg:
      return {"neg", kernels.neg};
    case Kind::square:
      return {"square", kernels.square};
    case Kind::sqrt:
      return {"sqrt", kernels.sqrt, 6};
    case Kind::rsqrt:
      return {"rsqrt", kernels.rsqrt, 10};
    case Kind::exp:
      return {"exp", kernels.exp, 6};
    case Kind::log:
      return {"log", kernels.log, 10};
    case Kind::tanh:
      return {"tanh", kernels.tanh, 12};
    case Kind::logistic:
      return {"logistic", kernels.logistic, 8};
    case Kind::hard_swish:
      return {"hard_swish", kernels.hard_swish};
    case Kind::gelu:
      return {"gelu", kernels.gelu, 8};
    case Kind::gelu_tanh:
      return {"gelu_tanh", kernels.gelu_tanh, 10};
    case Kind::leaky_relu:
      return {"leaky_relu", kernels.leaky_relu};
    case Kind::floor:
      return {"floor", kernels.floor};
    case Kind::ceil:
      return {"ceil", kernels.ceil};
    case Kind::round:
      return {"round", kernels.round};
    default:
      return {};
  }
}

PointwiseOp float_op(const PointwiseKernels& kernels, const ops::Binary& binary) {
  using Kind = ops::Binary::Kind;
  switch (binary.kind) {
    case Kind::add:
      return {"add", kernels.add};
    case Kind::sub:
      return {"sub", kernels.sub};
    case Kind::mul:
      return {"mul", kernels.mul};
    case Kind::div:
      return {"div", kernels.div, 5};
    case Kind::min:
      return {"min", kernels.min};
    case Kind::max:
      return {"max", kernels.max};
    case Kind::squared_difference:
      return {"squared_difference", kernels.squared_difference};
    case Kind::prelu:
      return {"prelu", kernels.prelu};
    default:
      return {};
  }
}

// Other 8-bit operations go through float planes, with the same results.
PointwiseKernel byte_kernel(const PointwiseKernels& kernels, ops::Binary::Kind kind) {
  using Kind = ops::Binary::Kind;
  switch (kind) {
    case Kind::add:
      return kernels.add_bytes;
    case Kind::sub:
      return kernels.sub_bytes;
    case Kind::mul:
      return kernels.mul_bytes;
    default:
      return nullptr;
  }
}

void define_unary(Lowering& lowering, PointwiseOp op, PlaneId real, ValueId output,
                  ops::Clamp clamp) {
  op.params.range = output_range({}, clamp);
  const PlaneId result = lowering.add(std::move(op), {real}, lowering.plane(real));
  lowering.define(output, lowering.from_float(result, lowering.type(output)));
}

void lower_unary(Lowering& lowering, const Node& node, const ops::Unary& unary) {
  const ValueId input = node.inputs[0];
  const ValueId output = node.outputs[0];
  const PlaneId real = lowering.to_float(lowering.input(input), lowering.type(input));
  if (unary.kind == ops::Unary::Kind::identity) {
    return lowering.define(output, lowering.from_float(real, lowering.type(output), unary.clamp));
  }
  PointwiseOp op = float_op(lowering.kernels().pointwise, unary);
  op.params.alpha = unary.alpha;
  define_unary(lowering, op, real, output, unary.clamp);
}

// How an operand broadcasts to `output`. Patterns that PointwiseOperand cannot say are copied out.
PointwiseOperand broadcast(Lowering& lowering, PlaneId& plane, const Shape& shape,
                           const Shape& output) {
  const int last = output.rank() - 1;
  const auto dim = [&](int axis) {
    const int own = axis - (output.rank() - shape.rank());
    return own < 0 ? 1 : shape[own];
  };
  PointwiseOperand operand{.period = 1, .repeats = last >= 0 && dim(last) != output[last]};
  int axis = last - 1;
  for (; axis >= 0 && dim(axis) == 1; --axis) operand.hold *= output[axis];
  for (; axis >= 0 && dim(axis) == output[axis]; --axis) operand.period *= output[axis];
  const Plane full = Lowering::plane_for(output, lowering.plane(plane).element_size);
  if (operand.period == full.pixels) return {.repeats = operand.repeats};
  if (operand.period == lowering.plane(plane).pixels) return operand;

  Move move;
  for (int64_t from = 1, to = 1, at = last; at >= 0; --at) {
    const auto current = static_cast<int>(at);
    move.axes.push_back({output[current], dim(current) == 1 ? 0 : from, to});
    from *= dim(current);
    to *= output[current];
  }
  plane = lowering.add({move}, {plane}, full);
  return {};
}

// x * logistic(x), given the planes of the two factors.
bool is_silu(const Lowering& lowering, PlaneId x, PlaneId gate) {
  const Stage* stage = lowering.producer(gate);
  return stage != nullptr && stage->is_elementwise() && stage->inputs[0] == x &&
         stage->epilogue[0].kernel == lowering.kernels().pointwise.logistic &&
         is_unbounded(stage->epilogue[0].params.range) && lowering.plane(gate).buffer < 0;
}

void lower_binary(Lowering& lowering, const Node& node, const ops::Binary& binary) {
  const PointwiseKernels& kernels = lowering.kernels().pointwise;
  const ValueId output = node.outputs[0];
  const TensorType& type = lowering.type(output);
  const std::array types{&lowering.type(node.inputs[0]), &lowering.type(node.inputs[1])};
  const PointwiseKernel on_bytes =
      storage_of(type) == kByte && storage_of(*types[0]) == kByte && storage_of(*types[1]) == kByte
          ? byte_kernel(kernels, binary.kind)
          : nullptr;
  const auto operand = [&](size_t i) {
    const PlaneId plane = lowering.input(node.inputs[i]);
    return Operand{on_bytes != nullptr ? plane : lowering.to_float(plane, *types[i]),
                   lowering.shape(node.inputs[i])};
  };
  const std::array operands{operand(0), operand(1)};
  const Shape shape = lowering.shape(output);
  for (size_t x = 0; x < 2 && binary.kind == ops::Binary::Kind::mul; ++x) {
    const PlaneId gate = operands[1 - x].plane;
    if (operands[0].shape != operands[1].shape || !is_silu(lowering, operands[x].plane, gate))
      continue;
    lowering.credit(lowering.producer(gate)->nodes);
    return define_unary(lowering, {"silu", kernels.silu, 6}, operands[x].plane, output,
                        binary.clamp);
  }
  PointwiseOp op = float_op(kernels, binary);
  if (on_bytes == nullptr) {
    op.params.range = output_range({}, binary.clamp);
    const PlaneId real = add_binary(lowering, op, operands[0], operands[1], shape, sizeof(float));
    return lowering.define(output, lowering.from_float(real, type));
  }
  op.kernel = on_bytes;
  op.cycles_per_vector = 4;
  op.params = {affine_of(*types[0]), affine_of(*types[1]), 1.0F / type.scale(),
               output_range(type, binary.clamp)};
  lowering.define(output, add_binary(lowering, op, operands[0], operands[1], shape, 1));
}

void lower(Lowering& lowering, const Node& node) {
  if (lower_as_byte_function(lowering, node) || lower_as_normalization(lowering, node)) return;
  if (const auto* unary = node.op.as<ops::Unary>()) return lower_unary(lowering, node, *unary);
  if (const auto* binary = node.op.as<ops::Binary>()) return lower_binary(lowering, node, *binary);
  const TensorType stored{lowering.type(node.inputs[0]).dtype};
  lowering.define(node.outputs[0], lowering.to_float(lowering.input(node.inputs[0]), stored));
}

}  // namespace

PlaneId add_binary(Lowering& lowering, PointwiseOp op, Operand a, Operand b, const Shape& shape,
                   size_t output_size) {
  op.a = broadcast(lowering, a.plane, a.shape, shape);
  op.b = broadcast(lowering, b.plane, b.shape, shape);
  return lowering.add(std::move(op), {a.plane, b.plane}, Lowering::plane_for(shape, output_size));
}

std::unique_ptr<Routine> make_elementwise_routine(const Plane& output) {
  return std::make_unique<Elementwise>(output);
}

std::unique_ptr<CpuNode> take_elementwise(const NodeContext& context) {
  const Node& node = context.node;
  const auto* unary = node.op.as<ops::Unary>();
  const auto* binary = node.op.as<ops::Binary>();
  if (node.op.as<ops::Cast>() != nullptr) {
    const DType from = context.input(0).type.dtype;
    const DType to = context.output().type.dtype;
    if (from == to) {
      return lowered_by([&node](Lowering& lowering) {
        lowering.define(node.outputs[0], lowering.input(node.inputs[0]));
      });
    }
    if (from == DType::complex64 && to == DType::float32) return nullptr;  // See take_spectral.
    require_supported(to == DType::float32 &&
                          (from == DType::uint8 || from == DType::int8 || from == DType::int16),
                      "no kernel from {} to {}", from, to);
  } else if (unary != nullptr || binary != nullptr) {
    bool all_bytes = storage_of(context.output().type) == kByte;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      all_bytes &= storage_of(context.input(i).type) == kByte;
    }
    const PointwiseKernels& kernels = context.kernels.pointwise;
    const PointwiseOp op =
        unary != nullptr ? float_op(kernels, *unary) : float_op(kernels, *binary);
    require_supported(op.kernel != nullptr || (unary != nullptr && all_bytes),
                      "no kernel for this function");
  } else {
    return nullptr;
  }
  return lowered_by([&node](Lowering& lowering) { lower(lowering, node); });
}

}  // namespace veery::cpu
