#include "backends/opencl/product_parts.h"

#include "graph/fail.h"
#include "ops/broadcast.h"
#include "ops/product.h"

namespace veery::opencl {
namespace {

struct Shapes {
  Shape input;
  Shape weights;
  Shape output;
};

ProductArguments image_sizes(const Shapes& shapes) {
  return {.images = narrow(shapes.input[0]),
          .output_image_stride = narrow(shapes.output.product(1, 4)),
          .pixel_stride = narrow(shapes.input[3]),
          .depth = narrow(shapes.weights[3])};
}

ProductParts parts_of(const ops::Conv& conv, const Shapes& shapes, const Panels& panels) {
  const auto& [input, weights, output] = shapes;
  ProductParts result{"conv", conv.clamp, output[3], input.product(1, 4), image_sizes(shapes)};
  const auto describe = [&](int axis, ProductAxis& shared) {
    const Sweep sweep = sweep_of(conv.window[axis - 1], shapes.input[axis], shapes.weights[axis]);
    shared = {sweep.input,  sweep.taps,     1,
              sweep.stride, sweep.dilation, narrow(shapes.output.product(axis + 1, 4))};
    return PartAxis{sweep.output, sweep.before, 0};
  };
  const PartAxis y = describe(1, result.sizes.y);
  const PartAxis x = describe(2, result.sizes.x);
  for (int64_t group = 0; group < conv.groups; ++group) {
    const int channel = narrow(group * panels.columns);
    result.parts.push_back({narrow(group * weights[3]), narrow(group * panels.matrix_elements()),
                            channel, channel, 0, y, x});
  }
  return result;
}

// Outputs a stride apart meet the same taps, which are a stride apart too, and each of which reads
// the pixel before the last one's. So each such phase is a convolution, with no product by zero.
ProductParts parts_of(const ops::TransposedConv& conv, const Shapes& shapes) {
  ProductParts result{"transposed conv", conv.clamp, shapes.output[3], 0, image_sizes(shapes)};
  const auto phases = [&](int axis, ProductAxis& shared) {
    const Sweep sweep = sweep_of(conv.window[axis - 1], shapes.output[axis], shapes.weights[axis]);
    const int64_t step = std::min(sweep.stride, sweep.input) * shapes.output.product(axis + 1, 4);
    shared = {sweep.output, sweep.taps, sweep.stride, 1, -1, narrow(step)};
    std::vector<PartAxis> all;
    for (int phase = 0; phase < std::min(sweep.stride, sweep.input); ++phase) {
      all.push_back({narrow(divide_up(sweep.input - phase, sweep.stride)),
                     -((phase + sweep.before) / sweep.stride),
                     (phase + sweep.before) % sweep.stride});
    }
    return all;
  };
  const std::vector<PartAxis> rows = phases(1, result.sizes.y);
  const std::vector<PartAxis> columns = phases(2, result.sizes.x);
  for (int64_t y = 0; y < std::ssize(rows); ++y) {
    for (int64_t x = 0; x < std::ssize(columns); ++x) {
      result.parts.push_back({.output = narrow((y * shapes.output[2] + x) * shapes.output[3]),
                              .y = rows[y],
                              .x = columns[x]});
    }
  }
  return result;
}

ProductParts parts_of(const ops::MatMul& matmul, const Shapes& shapes, const Panels& panels) {
  const auto batch_of = [&](const Shape& shape) {
    // With one matrix of weights, the others' rows simply follow each other.
    return panels.matrices == 1 ? Shape{} : ops::dimensions(shape, 0, shape.rank() - 2);
  };
  const Shape batch = batch_of(shapes.output);
  const int64_t rows = shapes.output.element_count() / panels.columns / batch.element_count();
  constexpr ProductAxis kOnePixel{.input = 1, .taps = 1, .tap_step = 1};
  constexpr PartAxis kOneOutput{.outputs = 1};
  ProductParts result{"matmul",
                      matmul.clamp,
                      panels.columns,
                      panels.depth,
                      {.images = narrow(rows),
                       .output_image_stride = narrow(panels.columns),
                       .y = kOnePixel,
                       .x = kOnePixel,
                       .pixel_stride = narrow(panels.depth),
                       .depth = narrow(panels.depth)}};
  ops::BroadcastCursor left(batch_of(shapes.input), batch);
  ops::BroadcastCursor right(batch_of(shapes.weights), batch);
  for (int64_t matrix = 0; matrix < batch.element_count(); ++matrix) {
    const int64_t first_row = left.next() * rows;
    result.parts.push_back(
        {narrow(first_row * panels.depth), narrow(right.next() * panels.matrix_elements()),
         narrow(matrix * rows * panels.columns), 0, narrow(first_row), kOneOutput, kOneOutput});
  }
  return result;
}

}  // namespace

Panels panels_of(const Op& op, const Shape& weights) {
  const int rank = weights.rank();
  Panels panels;
  if (const auto* matmul = op.as<ops::MatMul>()) {
    require_supported(rank >= 2, "shape {} is not that of matrices", weights);
    panels = {weights.product(0, rank - 2), weights[rank - (matmul->transpose_b ? 1 : 2)],
              weights[rank - (matmul->transpose_b ? 2 : 1)], matmul->transpose_b};
  } else {
    const int groups = op.as<ops::Conv>() != nullptr ? op.as<ops::Conv>()->groups : 1;
    require_supported(rank == 4 && weights[0] % groups == 0, "shape {} is not that of its filters",
                      weights);
    panels = {groups, weights.product(1, 4), weights[0] / groups};
  }
  const int64_t tiles = divide_up(panels.columns, kTileColumns);
  panels.width = std::clamp<int64_t>(tiles, 1, kMostAcross) * kTileColumns;
  return panels;
}

ProductParts parts_of(const Lowering& lowering, const Panels& panels) {
  const Node& node = lowering.node();
  const Shapes shapes{lowering.shape(node.inputs[0]), lowering.shape(node.inputs[1]),
                      lowering.shape(node.outputs[0])};
  if (const auto* conv = node.op.as<ops::Conv>()) return parts_of(*conv, shapes, panels);
  if (const auto* matmul = node.op.as<ops::MatMul>()) return parts_of(*matmul, shapes, panels);
  return parts_of(*node.op.as<ops::TransposedConv>(), shapes);
}

}  // namespace veery::opencl
