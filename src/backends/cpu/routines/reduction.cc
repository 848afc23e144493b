// Reductions along axes, the positions of extremes, and softmax.
#include <algorithm>
#include <cmath>

#include "backends/cpu/cpu_node.h"
#include "backends/cpu/routines/folding.h"
#include "graph/fail.h"
#include "ops/elementwise.h"
#include "ops/reduction.h"

namespace veery::cpu {
namespace {

// A tensor as [outer, length, inner], reduced along the middle. Its plane has pixels of `length`
// channels if `inner` is one, else of `inner` channels.
struct Axis {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;

  bool along_rows() const { return inner == 1; }
  int64_t channels() const { return along_rows() ? length : inner; }
  Range reads(Range band) const {
    return along_rows() ? band : Range{band.begin * length, band.end * length};
  }
  double cycles(const KernelTable& kernels) const {
    return static_cast<double>(outer * length * inner) / kernels.lanes +
           8.0 * static_cast<double>(outer);
  }
};

class Reduce final : public Routine {
 public:
  Reduce(const KernelTable& kernels, const Folding& folding, Fold fold, Axis axis,
         FoldResult result)
      : kernels_(kernels.reduce[folding.storage()]),
        fold_(fold),
        axis_(axis),
        size_(folding.element_size()),
        result_(result) {
    traits = {.name = "reduce", .cycles = axis.cycles(kernels), .column_granule = 64};
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override {
    return axis_.reads(band);
  }

  void run(const Task& task) const override {
    const View& input = task.inputs[0];
    const int64_t first = task.pixels.begin;
    const int64_t offset = task.columns.begin * size_;
    if (axis_.along_rows()) {
      kernels_.fold_rows[fold_](
          {input.source(first), task.pixels.size(), axis_.length, task.output.target(first)},
          result_);
    } else {
      kernels_.fold_windows[fold_](
          {{input.pixel(first * axis_.length) + offset, axis_.length * input.stride},
           task.pixels.size(),
           task.columns.size(),
           1,
           0,
           axis_.length,
           input.stride,
           task.output.target(first, offset),
           result_});
    }
    task.finish(task.pixels, task.columns);
  }

 private:
  const ReduceKernels& kernels_;
  Fold fold_;
  Axis axis_;
  int64_t size_;
  FoldResult result_;
};

void lower_reduce(Lowering& lowering, const Node& node, ops::Reduce::Kind kind) {
  const std::vector<TensorView> inputs = lowering.plan().views(node.inputs);
  const uint32_t mask = ops::Reduce::axis_mask({inputs, {}});
  const Shape& shape = inputs[0].shape;
  const TensorType& type = *inputs[0].type;
  const auto is_reduced = [&](int at) { return ((mask >> at) & 1U) != 0; };

  // Kept axes that lie between reduced ones move to the front.
  Axis axis;
  int last = shape.rank() - 1;
  for (; last >= 0 && (!is_reduced(last) || shape[last] == 1); --last) axis.inner *= shape[last];
  for (int at = 0; at <= last; ++at) (is_reduced(at) ? axis.length : axis.outer) *= shape[at];
  Move move{.axes = {{axis.inner, 1, 1}}};
  int64_t reduced_stride = axis.inner;
  int64_t kept_stride = axis.inner * axis.length;
  for (int at = last; at >= 0; --at) {
    int64_t& stride = is_reduced(at) ? reduced_stride : kept_stride;
    move.axes.push_back({shape[at], shape.product(at + 1, shape.rank()), stride});
    stride *= shape[at];
  }
  using Kind = ops::Reduce::Kind;
  const Fold fold = kind == Kind::max ? kMax : (kind == Kind::min ? kMin : kSum);
  const Folding folding(type, lowering.type(node.outputs[0]), fold, axis.length, {});
  const int size = folding.element_size();
  PlaneId input = folding.input(lowering, node.inputs[0]);
  if (axis.length > 0) {
    input = simplified(move).axes.size() <= 1
                ? lowering.with_channels(input, axis.channels())
                : lowering.add({move}, {input},
                               {shape.element_count() / axis.channels(), axis.channels(), size});
  }

  auto routine = std::make_unique<Reduce>(lowering.kernels(), folding, fold, axis,
                                          folding.result(axis.length, kind == Kind::mean));
  routine->traits.banded = axis.length > 0;
  folding.define(lowering, node.outputs[0],
                 lowering.add(std::move(routine), {input}, {axis.outer, axis.inner, size}));
}

template <class T>
class ArgExtreme final : public Routine {
 public:
  ArgExtreme(const KernelTable& kernels, Axis axis, bool largest, size_t index_size)
      : kernels_(kernels.reduce[sizeof(T) == 1 ? kByte : kFloat]),
        transpose_(kernels.transpose[sizeof(T) / 2]),
        axis_(axis),
        largest_(largest),
        wide_(index_size == sizeof(int64_t)) {
    traits = {.name = "arg_extreme",
              .cycles = 3 * axis.cycles(kernels),
              .scratch_bytes = transposes() ? kBlock * (4 + axis.length * sizeof(T))
                                            : axis.inner * sizeof(int32_t),
              .calls_finish = false,
              .strided = false};
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override {
    return axis_.reads(band);
  }

  void run(const Task& task) const override {
    auto* best = reinterpret_cast<int32_t*>(task.scratch);
    const float sign = largest_ ? 1 : -1;
    const View& input = task.inputs[0];
    for (int64_t pixel = task.pixels.begin, count = 1; pixel < task.pixels.end; pixel += count) {
      if (transposes()) {
        count = std::min(kBlock, task.pixels.end - pixel);
        const Target columns{task.scratch + 4 * kBlock, kBlock * sizeof(T)};
        transpose_({input.source(pixel), count, axis_.length, columns});
        kernels_.best_rows({columns.data, columns.stride}, axis_.length, count, sign, best);
      } else if (axis_.along_rows()) {
        *best = find_in_row(input.pixel(pixel));
      } else {
        kernels_.best_rows(input.source(pixel * axis_.length), axis_.length, axis_.inner, sign,
                           best);
      }
      if (wide_) {
        std::copy_n(best, count * axis_.inner,
                    reinterpret_cast<int64_t*>(task.output.pixel(pixel)));
      } else {
        std::copy_n(best, count * axis_.inner,
                    reinterpret_cast<int32_t*>(task.output.pixel(pixel)));
      }
    }
  }

 private:
  static constexpr int64_t kBlock = 128;

  // Many short rows, such as a class score per pixel, go faster side by side.
  bool transposes() const { return axis_.along_rows() && axis_.length <= 128 && axis_.outer >= 16; }

  int32_t find_in_row(const std::byte* row) const {
    T extreme{};
    const OutputRange range = sizeof(T) == 1 ? OutputRange{0, 255, 0} : kUnbounded;
    kernels_.fold_rows[largest_ ? kMax : kMin](
        {{row, 0}, 1, axis_.length, {reinterpret_cast<std::byte*>(&extreme), 0}}, {.range = range});
    const auto* values = reinterpret_cast<const T*>(row);
    if (std::isnan(static_cast<float>(values[0]))) return 0;  // Nothing beats a leading NaN.
    return static_cast<int32_t>(std::find(values, values + axis_.length, extreme) - values);
  }

  const ReduceKernels& kernels_;
  void (*transpose_)(const RowArgs&);
  Axis axis_;
  bool largest_;
  bool wide_;
};

template <class T>
void lower_arg_extreme(Lowering& lowering, const Node& node, bool largest) {
  const std::vector<TensorView> inputs = lowering.plan().views(node.inputs);
  const Shape& shape = inputs[0].shape;
  const int at = std::countr_zero(ops::Reduce::axis_mask({inputs, {}}));
  const Axis axis{shape.product(0, at), shape[at], shape.product(at + 1, shape.rank())};
  const PlaneId stored = lowering.input(node.inputs[0]);
  const size_t index_size = size_of(lowering.type(node.outputs[0]).dtype);
  const PlaneId input = lowering.with_channels(
      sizeof(T) == 1 ? stored : lowering.to_float(stored, *inputs[0].type), axis.channels());
  lowering.define(
      node.outputs[0],
      lowering.add(std::make_unique<ArgExtreme<T>>(lowering.kernels(), axis, largest, index_size),
                   {input}, {axis.outer, axis.inner, static_cast<int>(index_size)}));
}

class Softmax final : public Routine {
 public:
  Softmax(const KernelTable& kernels, const Plane& plane, ops::Softmax softmax)
      : kernels_(kernels), softmax_(softmax) {
    traits = {.name = "softmax",
              .cycles = static_cast<double>(plane.pixels *
                                            (20 + 7 * divide_up(plane.channels, kernels.lanes))),
              .block_pixels = 24};
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override { return band; }

  void run(const Task& task) const override {
    kernels_.softmax({task.inputs[0].source(task.pixels.begin), task.pixels.size(),
                      task.columns.size(), task.output.target(task.pixels.begin)},
                     softmax_.beta, softmax_.log);
    task.finish(task.pixels, task.columns);
  }

 private:
  const KernelTable& kernels_;
  ops::Softmax softmax_;
};

// Attention scales its scores by a constant, which is the softmax's own factor.
ValueId without_scaling(Lowering& lowering, ValueId scores, float& beta) {
  const Node* node = lowering.binary_of(scores, ops::Binary::Kind::mul);
  if (node == nullptr) return scores;
  const ValueId unscaled = node->inputs[0];
  const auto is_float32 = [&](ValueId id) { return lowering.type(id).dtype == DType::float32; };
  if (!is_float32(scores) || !std::ranges::all_of(node->inputs, is_float32)) return scores;
  const std::optional<TensorView> factor = lowering.single_constant(node->inputs[1]);
  if (!factor || !std::isnormal(factor->as<float>()[0])) return scores;
  beta *= factor->as<float>()[0];
  lowering.credit({&node, 1});
  return unscaled;
}

void lower_softmax(Lowering& lowering, const Node& node, ops::Softmax softmax) {
  const ValueId scores = without_scaling(lowering, node.inputs[0], softmax.beta);
  const PlaneId input = lowering.to_float(lowering.input(scores), lowering.type(scores));
  const Plane plane = lowering.plane(input);
  const PlaneId real =
      lowering.add(std::make_unique<Softmax>(lowering.kernels(), plane, softmax), {input}, plane);
  lowering.define(node.outputs[0], lowering.from_float(real, lowering.type(node.outputs[0])));
}

}  // namespace

std::unique_ptr<CpuNode> take_reduction(const NodeContext& context) {
  const Node& node = context.node;
  if (const auto* reduce = node.op.as<ops::Reduce>()) {
    using Kind = ops::Reduce::Kind;
    const bool is_extreme = reduce->kind == Kind::max || reduce->kind == Kind::min;
    require_supported(is_extreme || reduce->kind == Kind::sum || reduce->kind == Kind::mean,
                      "no kernel for this reduction");
    context.require_real_values();
    return lowered_by(
        [&node, reduce](Lowering& lowering) { lower_reduce(lowering, node, reduce->kind); });
  }
  if (const auto* arg = node.op.as<ops::ArgExtreme>()) {
    const Storage storage = storage_of(context.input(0).type);
    return lowered_by([&node, arg, storage](Lowering& lowering) {
      (storage == kByte ? lower_arg_extreme<uint8_t> : lower_arg_extreme<float>)(lowering, node,
                                                                                 arg->largest);
    });
  }
  if (const auto* softmax = node.op.as<ops::Softmax>()) {
    context.require_real_values();
    return lowered_by(
        [&node, softmax](Lowering& lowering) { lower_softmax(lowering, node, *softmax); });
  }
  return nullptr;
}

}  // namespace veery::cpu
