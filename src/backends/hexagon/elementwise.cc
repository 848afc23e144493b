// Functions of one tensor, which are tables, arithmetic on two, and softmax.
#include "ops/elementwise.h"

#include "backends/hexagon/numbers.h"
#include "backends/hexagon/routine.h"
#include "graph/fail.h"
#include "ops/broadcast.h"
#include "ops/every_byte.h"
#include "ops/reduction.h"

namespace veery::hexagon {
namespace {

using Kind = ops::Binary::Kind;

constexpr int64_t kCases = 256;
// Then a weighted sum is off by at most a quarter of a step, however its terms cancel.
constexpr double kLargestWeight = 0x1p11;
constexpr int kWeightBits = 22;
// These keep the error of a row's total below a step, and its Scale without a shift.
constexpr int64_t kLongestSoftmax = int64_t{1} << 22;
constexpr float kFinestSoftmaxScale = 0x1p-13F;

// The node's result for each byte, or pair of bytes, that the DSP may hold.
std::vector<std::byte> results_of(Lowering& lowering, const Node& node) {
  std::vector<Tensor> cases;
  std::vector<TensorView> inputs;
  Shape shape;
  for (const ValueId id : node.inputs) {
    const TensorType& type = lowering.type(id);
    for (TensorView& earlier : inputs) earlier.shape.push_back(1);
    inputs.push_back(cases.emplace_back(ops::every_byte(type, shift_of(type.dtype))).view());
    shape.push_back(kCases);
  }
  const Tensor results(lowering.type(node.outputs[0]), shape);
  std::array outputs{results.view()};
  node.op.evaluate({inputs, outputs});
  std::vector<std::byte> held(results.view().byte_size());
  convert({results.view().bytes(), held.size()}, held.data(), results.view().dtype());
  return held;
}

Ref word_table(Lowering& lowering, std::span<const std::byte> words) {
  std::array<std::byte, 4 * kCases> planes{};
  for (size_t i = 0; i < planes.size(); ++i) planes[i % 4 * kCases + i / 4] = words[i];
  return lowering.table(planes);
}

Command command_for(Lowering& lowering, const Node& node, Kernel kernel, Ref table) {
  return {.kernel = kernel,
          .input = lowering.input(node.inputs[0]),
          .second = node.inputs.size() > 1 ? lowering.input(node.inputs[1]) : Ref{},
          .table = table,
          .output = lowering.output(node.outputs[0])};
}

void lower_table(Lowering& lowering, const Node& node, const WeightsPointer& /*none*/) {
  const int32_t count = narrow(lowering.shape(node.outputs[0]).element_count());
  const Ref table = lowering.table(results_of(lowering, node));
  lowering.add(command_for(lowering, node, Kernel::look_up, table), LookUp{count},
               vector_packets(count, 12));
}

void lower_dequantize(Lowering& lowering, const Node& node, const WeightsPointer& /*none*/) {
  const int32_t count = narrow(lowering.shape(node.outputs[0]).element_count());
  const Ref table = word_table(lowering, results_of(lowering, node));
  lowering.add(command_for(lowering, node, Kernel::dequantize, table), Dequantize{count},
               vector_packets(count, 50));
}

std::vector<Loop> broadcast_loops(const Shape& a, const Shape& b, const Shape& whole) {
  const ops::Strides from_a = ops::broadcast_strides(a, whole);
  const ops::Strides from_b = ops::broadcast_strides(b, whole);
  const ops::Strides to = ops::strides_of(whole);
  std::vector<Loop> loops;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (whole[axis] == 1) continue;
    Loop loop{narrow(whole[axis]), narrow(from_a[axis]), narrow(from_b[axis]), narrow(to[axis])};
    if (!loops.empty() && loops.back().input_stride == loop.count * loop.input_stride &&
        loops.back().second_stride == loop.count * loop.second_stride) {
      loop.count *= loops.back().count;
      loops.pop_back();
    }
    loops.push_back(loop);
  }
  if (loops.empty()) loops.push_back({1});
  return loops;
}

void lower_binary(Lowering& lowering, const Node& node, const WeightsPointer& /*none*/) {
  const ops::Binary& op = *node.op.as<ops::Binary>();
  const TensorType& a = lowering.type(node.inputs[0]);
  const TensorType& b = lowering.type(node.inputs[1]);
  const TensorType& result = lowering.type(node.outputs[0]);
  const Shape shape = lowering.shape(node.outputs[0]);
  Command command = command_for(lowering, node, Kernel::binary, {});
  const std::vector<Loop> loops =
      broadcast_loops(lowering.shape(node.inputs[0]), lowering.shape(node.inputs[1]), shape);
  Binary binary{.loops = lowering.list(loops),
                .zero_points = {zero_of(a), zero_of(b)},
                .rounding = rounding_to(result, op.clamp)};
  const int64_t lines = shape.element_count() / loops.back().count;
  double packets = vector_packets(loops.back().count, 50 * lines);
  const double weight_a = static_cast<double>(a.scale()) / result.scale();
  const double weight_b = static_cast<double>(b.scale()) / result.scale();
  if (op.kind == Kind::mul) {
    binary.kind = Binary::Kind::product;
    binary.scale = scale_of(weight_a * b.scale());
  } else if (const double larger = std::max(weight_a, weight_b); larger <= kLargestWeight) {
    const double unit = std::ldexp(1.0, std::ilogb(larger) + 1 - kWeightBits);
    binary.kind = Binary::Kind::weighted_sum;
    binary.weights[0] = narrow(std::lround(weight_a / unit));
    binary.weights[1] = narrow(std::lround((op.kind == Kind::sub ? -weight_b : weight_b) / unit));
    binary.scale = scale_of(unit);
  } else {
    binary.kind = Binary::Kind::table;
    command.table = lowering.table(results_of(lowering, node));
    packets += static_cast<double>(4 * shape.element_count());
  }
  lowering.add(command, binary, packets);
}

void lower_softmax(Lowering& lowering, const Node& node, const WeightsPointer& /*none*/) {
  const double beta = node.op.as<ops::Softmax>()->beta;
  const TensorType& result = lowering.type(node.outputs[0]);
  const Shape shape = lowering.shape(node.outputs[0]);
  const int64_t length = shape[shape.rank() - 1];
  if (length > kLongestSoftmax) {
    fail(ErrorKind::limit, "rows of over {} elements are too long for the DSP", kLongestSoftmax);
  }
  const double step = std::abs(beta) * lowering.type(node.inputs[0]).scale();
  std::array<int32_t, kCases> exponentials{};
  for (int distance = 0; distance < kCases; ++distance) {
    exponentials[distance] =
        narrow(std::lround(std::ldexp(std::exp(-step * distance), Softmax::kFractionBits)));
  }
  const Ref table = word_table(lowering, std::as_bytes(std::span(exponentials)));
  const Softmax softmax{
      .rows = narrow(shape.element_count() / length),
      .length = narrow(length),
      .flip = beta < 0 ? UINT8_MAX : 0,
      .mantissa = scale_of(std::ldexp(1.0 / result.scale(), -Softmax::kFractionBits)).mantissa,
      .rounding = rounding_to(result, {})};
  lowering.add(command_for(lowering, node, Kernel::softmax, table), softmax,
               (vector_packets(length, 120) + 300) * softmax.rows);
}

}  // namespace

std::optional<Routine> take_unary(const Graph& graph, const Node& node) {
  if (node.op.as<ops::Unary>() == nullptr) return std::nullopt;
  const auto require_tabular = [](const TensorType& type) {
    require_bytes(type.dtype);
    require_supported(type.quantization.scales.size() <= 1, "no kernel for several scales");
  };
  require_tabular(graph.values[node.inputs[0]].type);
  const TensorType& output = graph.values[node.outputs[0]].type;
  if (output.dtype == DType::float32) return Routine{"dequantize", lower_dequantize};
  require_tabular(output);
  return Routine{"table", lower_table};
}

std::optional<Routine> take_binary(const Graph& graph, const Node& node) {
  const auto* binary = node.op.as<ops::Binary>();
  if (binary == nullptr) return std::nullopt;
  require_supported(
      binary->kind == Kind::add || binary->kind == Kind::sub || binary->kind == Kind::mul,
      "of two tensors, the DSP only adds, subtracts and multiplies");
  for (const ValueId id : {node.inputs[0], node.inputs[1], node.outputs[0]}) {
    require_activation(graph.values[id].type);
  }
  return Routine{binary->kind == Kind::mul ? "mul" : "add", lower_binary};
}

std::optional<Routine> take_softmax(const Graph& graph, const Node& node) {
  const auto* softmax = node.op.as<ops::Softmax>();
  if (softmax == nullptr) return std::nullopt;
  const Value& input = graph.values[node.inputs[0]];
  const TensorType& output = graph.values[node.outputs[0]].type;
  require_activation(input.type);
  require_activation(output);
  require_supported(!softmax->log, "no kernel for log-softmax");
  require_supported(output.scale() >= kFinestSoftmaxScale, "no kernel for an output scale below {}",
                    kFinestSoftmaxScale);
  const int rank = input.shape.rank();
  require_supported(rank == 0 || input.shape[rank - 1] <= kLongestSoftmax,
                    "no kernel for rows of over {} elements", kLongestSoftmax);
  return Routine{"softmax", lower_softmax};
}

}  // namespace veery::hexagon
