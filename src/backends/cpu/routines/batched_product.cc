#include "backends/cpu/routines/batched_product.h"

#include <algorithm>

#include "backends/cpu/routines/product.h"
#include "graph/fail.h"
#include "graph/levers.h"
#include "ops/movement.h"

namespace veery::cpu {
namespace {

// Where an operand's elements lie in a dense tensor: the operand itself, or what it is a transpose
// of.
struct Layout {
  ValueId stored;
  std::vector<MoveAxis> axes;
  const Node* transpose = nullptr;
};

Layout dense_layout(const Lowering& lowering, ValueId value) {
  const Shape shape = lowering.shape(value);
  Layout layout{value};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t stride = shape.product(axis + 1, shape.rank());
    layout.axes.push_back({shape[axis], stride, stride});
  }
  return layout;
}

// Attention splits its heads by transposes, which strides can do instead.
Layout layout_before_transpose(Lowering& lowering, ValueId value) {
  Layout dense = dense_layout(lowering, value);
  const Node* node = lowering.node_of(value);
  if (node == nullptr || node->op.as<ops::Transpose>() == nullptr || !is_on(Lever::transposes))
    return dense;
  std::vector<TensorView> outputs = lowering.plan().views(node->outputs);
  const std::vector<Move> moves = node->op.moves({lowering.plan().views(node->inputs), outputs});
  const auto same_place = [](const MoveAxis& a, const MoveAxis& b) {
    return a.count == b.count && a.to_stride == b.to_stride;
  };
  if (moves.size() != 1 || !std::ranges::equal(moves[0].axes, dense.axes, same_place)) return dense;
  return {node->inputs[0], moves[0].axes, node};
}

// An operand as lines of consecutive elements, for each matrix of the output.
struct Matrices {
  std::vector<int64_t> offsets{0};
  int64_t line_stride = 0;
  bool lines_run_along_depth = true;
};

// Nothing unless one of the last two axes is consecutive.
std::optional<Matrices> matrices_of(const Layout& layout, bool depth_is_last, const Shape& output) {
  const auto rank = static_cast<int>(layout.axes.size());
  const MoveAxis& depth = layout.axes[rank - (depth_is_last ? 1 : 2)];
  const MoveAxis& other = layout.axes[rank - (depth_is_last ? 2 : 1)];
  if (depth.from_stride != 1 && other.from_stride != 1) return std::nullopt;
  const bool along_depth = depth.from_stride == 1;
  Matrices matrices{{0}, along_depth ? other.from_stride : depth.from_stride, along_depth};
  for (int axis = 0; axis < output.rank() - 2; ++axis) {
    const int own = axis - (output.rank() - rank);
    const int64_t stride =
        own < 0 || layout.axes[own].count == 1 ? 0 : layout.axes[own].from_stride;
    std::vector<int64_t> longer;
    for (const int64_t offset : matrices.offsets) {
      for (int64_t i = 0; i < output[axis]; ++i) longer.push_back(offset + i * stride);
    }
    matrices.offsets = std::move(longer);
  }
  return matrices;
}

// The inputs are a, b and the optional bias.
class BatchedProduct final : public Product {
 public:
  BatchedProduct(const KernelTable& kernels, const PackedMatrix& matrix, int64_t pixels, Matrices a,
                 Matrices b, const Plane& a_plane, ops::Clamp clamp, size_t bias_size)
      : Product(kernels, matrix, pixels, matrix.shape().depth() * matrix.element_size(), clamp),
        a_(std::move(a)),
        b_(std::move(b)),
        rows_(pixels / std::ssize(a_.offsets)),
        bias_size_(bias_size),
        a_in_step_(a_.line_stride == a_plane.channels &&
                   a_plane.channels == matrix.shape().depth()),
        widened_offset_(traits.add_scratch(widened_bytes())),
        packed_offset_(traits.add_scratch(matrix_.bytes())),
        packing_offset_(traits.add_scratch(matrix_.packing_scratch_bytes())) {
    traits.name = "batched_gemm";
    traits.cycles += 0.1 * static_cast<double>(matrix_.bytes() * b_.offsets.size());
    traits.weight_bytes = 0;
    traits.strided = false;
    // Each band packs its matrix again, which only many rows make up for.
    if (a_.offsets.size() >= 4 && rows_ <= 128) traits.pixel_granule = rows_;
    for (int64_t i = 0; i < std::ssize(a_.offsets); ++i)
      a_in_step_ &= a_.offsets[i] == i * rows_ * a_.line_stride;
    traits.block_pixels = block_rows_;
  }

  void run(const Task& task) const override {
    constexpr ptrdiff_t kOneSegment = 0;
    const auto size = static_cast<int64_t>(size_of(matrix_.types().input->dtype));
    int64_t packed = task.resumes ? b_.offsets[(task.pixels.begin - 1) / rows_] : -1;
    for (Range rest = task.pixels; !rest.empty();) {
      const int64_t index = rest.begin / rows_;
      if (std::exchange(packed, b_.offsets[index]) != b_.offsets[index]) pack(task, packed);
      const Range block = first_block({rest.begin, std::min(rest.end, (index + 1) * rows_)});
      const int64_t offset = a_.offsets[index] + block.begin % rows_ * a_.line_stride;
      const std::byte* first =
          a_in_step_ ? task.inputs[0].pixel(block.begin) : task.inputs[0].data + offset * size;
      list_pixels(task, {first, a_.line_stride * size}, block.size(),
                  task.scratch + widened_offset_);
      multiply(task, block, &kOneSegment, task.scratch + packed_offset_, true);
      rest.begin = block.end;
    }
  }

 private:
  std::optional<Range> reads_operand(size_t input, Range band) const override {
    return input == 0 && a_in_step_ ? std::optional(band) : std::nullopt;
  }

  void pack(const Task& task, int64_t offset) const {
    const auto size = static_cast<int64_t>(size_of(matrix_.types().weights->dtype));
    const Bias bias{bias_size_ > 0 ? task.inputs[2].data : nullptr, matrix_.shape().columns,
                    bias_size_};
    for (const PackedMatrix::Panel& panel : matrix_.panels_in(task.columns)) {
      const int64_t first =
          offset + panel.first_column * (b_.lines_run_along_depth ? b_.line_stride : 1);
      matrix_.pack(panel,
                   {{task.inputs[1].data + first * size, b_.line_stride * size},
                    !b_.lines_run_along_depth,
                    bias},
                   task.scratch + packed_offset_ + panel.offset, task.scratch + packing_offset_);
    }
  }

  Matrices a_;
  Matrices b_;
  int64_t rows_;      // Of one matrix.
  size_t bias_size_;  // Zero without a bias.
  bool a_in_step_;
  size_t widened_offset_;
  size_t packed_offset_;
  size_t packing_offset_;
};

std::pair<PlaneId, Matrices> first_operand(Lowering& lowering, const Node& node,
                                           const ops::MatMul& matmul, int64_t depth,
                                           const Shape& batches) {
  if (batches.rank() == 0) return {rows_of(lowering, node, matmul, depth), {{0}, depth}};
  const Layout folded = layout_before_transpose(lowering, node.inputs[0]);
  const std::optional<Matrices> matrices = matrices_of(folded, !matmul.transpose_a, batches);
  if (matrices && matrices->lines_run_along_depth) {
    if (folded.transpose != nullptr) lowering.credit({&folded.transpose, 1});
    return {lowering.input(folded.stored), *matrices};
  }
  Layout rows = dense_layout(lowering, node.inputs[0]);
  rows.axes.end()[-2].from_stride = depth;
  return {rows_of(lowering, node, matmul, depth), matrices_of(rows, true, batches).value()};
}

std::pair<PlaneId, Matrices> second_operand(Lowering& lowering, const Node& node,
                                            const ops::MatMul& matmul, const Shape& batches) {
  Layout layout = layout_before_transpose(lowering, node.inputs[1]);
  if (!matrices_of(layout, matmul.transpose_b, batches))
    layout = dense_layout(lowering, node.inputs[1]);
  if (layout.transpose != nullptr) lowering.credit({&layout.transpose, 1});
  return {lowering.raw_input(layout.stored),
          matrices_of(layout, matmul.transpose_b, batches).value()};
}

}  // namespace

PlaneId rows_of(Lowering& lowering, const Node& node, const ops::MatMul& matmul, int64_t depth) {
  const PlaneId plane = lowering.input(node.inputs[0]);
  if (!matmul.transpose_a) return lowering.with_channels(plane, depth);
  const Plane from = lowering.plane(plane);
  const int64_t rows = from.channels;
  const Move move{.axes = {{from.pixels / depth, rows * depth, rows * depth},
                           {rows, 1, depth},
                           {depth, rows, 1}}};
  return lowering.add({move}, {plane}, {from.pixels / depth * rows, depth, from.element_size});
}

void lower_batched_product(Lowering& lowering, const Node& node, const ops::MatMul& matmul,
                           const ProductTypes& types) {
  const Shape b_shape = lowering.shape(node.inputs[1]);
  const int64_t depth = b_shape[b_shape.rank() - (matmul.transpose_b ? 1 : 2)];
  require_supported(depth > 0, "the matrices have no depth");
  // With one matrix b, all the rows of a are one matrix too.
  const Shape batches = b_shape.rank() > 2 ? lowering.shape(node.outputs[0]) : Shape{};
  const Plane output = lowering.plane_for(node.outputs[0]);
  auto [a_plane, a] = first_operand(lowering, node, matmul, depth, batches);
  auto [b_plane, b] = second_operand(lowering, node, matmul, batches);
  std::vector<PlaneId> inputs{a_plane, b_plane};
  size_t bias_size = 0;
  if (node.input(2) != kNoValue) {
    inputs.push_back(lowering.raw_input(node.inputs[2]));
    bias_size = size_of(lowering.type(node.inputs[2]).dtype);
  }
  const PackedMatrix matrix(lowering.kernels(),
                            {.columns = output.channels, .segment_length = depth}, types);
  auto routine = std::make_unique<BatchedProduct>(lowering.kernels(), matrix, output.pixels,
                                                  std::move(a), std::move(b),
                                                  lowering.plane(a_plane), matmul.clamp, bias_size);
  lowering.define(node.outputs[0], lowering.add(std::move(routine), std::move(inputs), output));
}

}  // namespace veery::cpu
