#include "backends/cpu/routines/batched_product.h"

#include <algorithm>

#include "backends/cpu/composed_moves.h"
#include "backends/cpu/routines/elementwise.h"
#include "backends/cpu/routines/product.h"
#include "graph/fail.h"
#include "graph/levers.h"

namespace veery::cpu {
namespace {

// An operand as lines of consecutive elements, for each matrix of the output.
struct Matrices {
  std::vector<int64_t> offsets{0};
  int64_t line_stride = 0;
  bool lines_run_along_depth = true;
};

// `layout` reads the operand from a plane. Nothing unless one of its last two axes is consecutive
// there, and the other is evenly spaced.
std::optional<Matrices> matrices_of(const Move& layout, const Shape& shape, bool depth_is_last,
                                    const Shape& output) {
  const int rank = shape.rank();
  const int64_t width = shape[rank - 1];
  const int64_t size = shape[rank - 2] * width;
  const std::optional<Move> all =
      composed(layout, {.axes = {{shape.element_count() / size, size, size},
                                 {shape[rank - 2], width, width},
                                 {width, 1, 1}}});
  const auto is_inside = [&](const MoveAxis& axis) { return axis.to_stride < size; };
  if (!all || std::ranges::count_if(all->axes, is_inside) != (width > 1) + (size > width))
    return std::nullopt;
  const auto stride = [&](bool last) {
    return shape[rank - (last ? 1 : 2)] == 1
               ? 1
               : source_offset(layout, last ? 1 : width) - layout.from_offset;
  };
  const int64_t depth = stride(depth_is_last);
  const int64_t other = stride(!depth_is_last);
  if (std::min(depth, other) != 1) return std::nullopt;
  // A single line may as well be dense, which lets it be read band by band.
  const int64_t line_stride = shape[rank - (depth_is_last ? 2 : 1)] == 1 ? size : other;
  Matrices matrices{{0}, depth == 1 ? line_stride : depth, depth == 1};
  for (int axis = 0; axis < output.rank() - 2; ++axis) {
    const int own = axis - (output.rank() - rank);
    const int64_t step = own < 0 || shape[own] == 1 ? 0 : shape.product(own + 1, rank);
    std::vector<int64_t> longer;
    for (const int64_t offset : matrices.offsets) {
      for (int64_t i = 0; i < output[axis]; ++i) longer.push_back(offset + i * step);
    }
    matrices.offsets = std::move(longer);
  }
  for (int64_t& offset : matrices.offsets) offset = source_offset(layout, offset);
  return matrices;
}

// Query heads that share a key head are one matrix with more rows.
void merge_matrices(Matrices& a, Matrices& b, int64_t pixels) {
  const auto count = std::ssize(b.offsets);
  const int64_t group =
      std::ranges::find_if(b.offsets, [&](int64_t offset) { return offset != b.offsets[0]; }) -
      b.offsets.begin();
  if (group == 1 || count % group != 0) return;
  const int64_t rows = pixels / count;
  Matrices merged_a{{}, rows == 1 ? a.offsets[1] - a.offsets[0] : a.line_stride};
  std::vector<int64_t> merged_b;
  for (int64_t i = 0; i < count; ++i) {
    if (i % group == 0) {
      merged_a.offsets.push_back(a.offsets[i]);
      merged_b.push_back(b.offsets[i]);
    }
    if (b.offsets[i] != merged_b.back() ||
        a.offsets[i] != merged_a.offsets.back() + i % group * rows * merged_a.line_stride)
      return;
  }
  a = std::move(merged_a);
  b.offsets = std::move(merged_b);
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

struct Stored {
  PlaneId plane;
  Matrices matrices;
  PlaneId factor = kNoPlane;  // One float, by which the plane has yet to be multiplied.
};

bool only_scales(const Lowering& lowering, const Stage& stage) {
  if (!stage.is_elementwise()) return false;
  const PointwiseOp& op = stage.epilogue[0];
  return op.kernel == lowering.kernels().pointwise.mul && is_unbounded(op.params.range) &&
         op.a.is_full() && lowering.plane(stage.inputs[1]).bytes() == sizeof(float) &&
         is_on(Lever::transposes);
}

// Attention splits and repeats its heads by copies, which strides can do instead. This finds the
// earliest plane from which the operand can be read, if need be through one scaling.
std::optional<Stored> find_stored(Lowering& lowering, PlaneId plane, const Shape& shape,
                                  bool depth_is_last, const Shape& batches, bool is_first,
                                  bool may_scale) {
  std::optional<Stored> found;
  std::optional<Move> layout = simplified({.axes = {{shape.element_count(), 1, 1}}});
  std::vector<const Node*> skipped;
  for (PlaneId factor = kNoPlane; layout;) {
    std::optional<Matrices> matrices = matrices_of(*layout, shape, depth_is_last, batches);
    if (matrices && (matrices->lines_run_along_depth || !is_first)) {
      found = {plane, std::move(*matrices), factor};
      lowering.credit(skipped);
    }
    const Stage* stage = lowering.producer(plane);
    if (lowering.copy_that_makes(plane) != nullptr) {
      layout = composed(stage->moves[0], *layout);
      if (layout) layout = simplified(*layout);
      plane = stage->inputs[stage->moves[0].input];
    } else if (stage != nullptr && may_scale && factor == kNoPlane &&
               only_scales(lowering, *stage)) {
      plane = stage->inputs[0];
      factor = stage->inputs[1];
    } else {
      break;
    }
    skipped.insert(skipped.end(), stage->nodes.begin(), stage->nodes.end());
  }
  return found;
}

Stored first_operand(Lowering& lowering, const Node& node, const ops::MatMul& matmul, int64_t depth,
                     const Shape& batches) {
  if (batches.rank() == 0) return {rows_of(lowering, node, matmul, depth), {{0}, depth}};
  Shape shape = lowering.shape(node.inputs[0]);
  std::optional<Stored> found = find_stored(lowering, lowering.input(node.inputs[0]), shape,
                                            !matmul.transpose_a, batches, true, false);
  if (found) return std::move(*found);
  std::swap(shape[shape.rank() - 1], shape[shape.rank() - 2]);
  const Move dense = simplified({.axes = {{shape.element_count(), 1, 1}}});
  return {rows_of(lowering, node, matmul, depth), matrices_of(dense, shape, true, batches).value()};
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
  Stored a = first_operand(lowering, node, matmul, depth, batches);
  // While decoding, the query is far smaller than the keys, and so is the one to scale.
  const Plane a_plane = lowering.plane(a.plane);
  const bool may_scale = types.arithmetic == Arithmetic::floating &&
                         a_plane.pixels * a_plane.channels < b_shape.element_count();
  Stored b = find_stored(lowering, lowering.raw_input(node.inputs[1]), b_shape, matmul.transpose_b,
                         batches, false, may_scale)
                 .value();
  if (b.factor != kNoPlane) {
    const Shape shape{a_plane.pixels, a_plane.channels};
    const PointwiseOp scale{"mul", lowering.kernels().pointwise.mul, 1.5, {.range = kUnbounded}};
    a.plane = add_binary(lowering, scale, {a.plane, shape}, {b.factor, {}}, shape, sizeof(float));
  }
  merge_matrices(a.matrices, b.matrices, output.pixels);
  std::vector<PlaneId> inputs{a.plane, b.plane};
  size_t bias_size = 0;
  if (node.input(2) != kNoValue) {
    inputs.push_back(lowering.raw_input(node.inputs[2]));
    bias_size = size_of(lowering.type(node.inputs[2]).dtype);
  }
  const PackedMatrix matrix(lowering.kernels(),
                            {.columns = output.channels, .segment_length = depth}, types);
  auto routine = std::make_unique<BatchedProduct>(lowering.kernels(), matrix, output.pixels,
                                                  std::move(a.matrices), std::move(b.matrices),
                                                  a_plane, matmul.clamp, bias_size);
  lowering.define(node.outputs[0], lowering.add(std::move(routine), std::move(inputs), output));
}

}  // namespace veery::cpu
