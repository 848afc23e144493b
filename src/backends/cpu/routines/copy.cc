#include "backends/cpu/routines/copy.h"

#include <algorithm>

namespace veery::cpu {
namespace {

constexpr double kCyclesPerByte = 0.04;

class ColumnCopy final : public Routine {
 public:
  ColumnCopy(const KernelTable& kernels, std::vector<ColumnMove> moves, const Plane& output)
      : kernels_(kernels), moves_(std::move(moves)), size_(output.element_size) {
    traits = {.name = "copy_columns",
              .cycles = static_cast<double>(output.bytes()) * kCyclesPerByte};
    traits.calls_finish = false;
    traits.scratch_bytes = output.pixel_bytes();
  }

  std::optional<Range> reads(size_t input, Range band) const override {
    const auto move = std::ranges::find(moves_, static_cast<int>(input), &ColumnMove::input);
    return move == moves_.end() || move->fills ? std::nullopt : std::optional(band);
  }

  void run(const Task& task) const override {
    for (const ColumnMove& move : moves_) {
      const View& input = task.inputs[move.input];
      RowArgs args{input.source(move.fills ? 0 : task.pixels.begin, move.from * size_),
                   task.pixels.size(), move.count * size_,
                   task.output.target(task.pixels.begin, move.to * size_)};
      if (move.fills) {
        copy_strided(size_, {move.count, 0, size_}, args.input.data, task.scratch);
        args.input = {task.scratch, 0};
      }
      kernels_.copy(args, 0);
    }
  }

 private:
  const KernelTable& kernels_;
  std::vector<ColumnMove> moves_;
  int size_;
};

// A transpose that keeps runs of channels together. Its bands are of the input's pixels, so that it
// can take them as they are made.
class Scatter final : public Routine {
 public:
  // Nothing unless the move takes all pixels of the input, whole, to as many of the output.
  static std::unique_ptr<Routine> make(const KernelTable& kernels, Move move, const Plane& input,
                                       const Plane& output) {
    std::ranges::sort(move.axes, {}, &MoveAxis::from_stride);
    int64_t covered = 1;
    for (const MoveAxis& axis : move.axes) {
      if (axis.from_stride != covered) return nullptr;
      covered *= axis.count;
    }
    if (move.axes.size() < 2 || move.axes[0].to_stride != 1 ||
        move.axes[0].count != input.channels || covered != input.pixels * input.channels ||
        input.pixels != output.pixels || move.axes[1].count < 8) {
      return nullptr;
    }
    return std::make_unique<Scatter>(kernels, std::move(move), input);
  }

  Scatter(const KernelTable& kernels, Move move, const Plane& input)
      : kernels_(kernels), move_(std::move(move)), input_(input) {
    traits = {.name = "transpose",
              .cycles = static_cast<double>(input.bytes()) * kCyclesPerByte,
              .block_pixels = 1,
              .calls_finish = false,
              .strided = false,
              .banded = false};
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override { return band; }

  void run(const Task& task) const override {
    const MoveAxis& rows = move_.axes[1];
    const int size = input_.element_size;
    for (int64_t pixel = task.pixels.begin, count = 0; pixel < task.pixels.end; pixel += count) {
      count = std::min(task.pixels.end - pixel, rows.count - pixel % rows.count);
      int64_t offset = move_.to_offset;
      int64_t rest = pixel;
      for (const MoveAxis& axis : std::span(move_.axes).subspan(1)) {
        offset += rest % axis.count * axis.to_stride;
        rest /= axis.count;
      }
      kernels_.copy({task.inputs[0].source(pixel),
                     count,
                     input_.pixel_bytes(),
                     {task.output.data + offset * size, rows.to_stride * size}},
                    0);
    }
  }

 private:
  const KernelTable& kernels_;
  Move move_;  // With its axes in the input's order, innermost first.
  Plane input_;
};

// Any moves: loops over the outer axes, around the best kernel for the inner one or two.
class StridedCopy final : public Routine {
 public:
  StridedCopy(const KernelTable& kernels, std::span<const Move> moves, const Plane& output)
      : kernels_(kernels), size_(output.element_size), shares_(output.pixels) {
    traits = {.name = "copy", .calls_finish = false, .strided = false, .banded = false};
    for (const Move& move : moves) {
      const Nest& nest = nests_.emplace_back(arrange(move));
      const double cycles_per_element = nest.inner == Inner::rows        ? kCyclesPerByte * size_
                                        : nest.inner == Inner::transpose ? 0.1 * size_
                                                                         : 1;
      traits.cycles += static_cast<double>(move.element_count()) * cycles_per_element;
      if (nest.inner == Inner::transpose) traits.name = "transpose";
    }
  }

  void run(const Task& task) const override {
    for (const Nest& nest : nests_) {
      const MoveAxis& outer = nest.axes[nest.shared_axis];
      const auto edge = [&](int64_t share) {
        return share == shares_ ? outer.count
                                : static_cast<int64_t>(static_cast<double>(outer.count) *
                                                       static_cast<double>(share) /
                                                       static_cast<double>(shares_));
      };
      const int64_t begin = edge(task.pixels.begin);
      walk(nest, 0, edge(task.pixels.end) - begin,
           task.inputs[nest.input].data + nest.from_offset + begin * outer.from_stride,
           task.output.data + nest.to_offset + begin * outer.to_stride);
    }
  }

 private:
  enum class Inner { rows, transpose, elements };

  // A move in bytes, with at least two axes; the kernel takes the last two.
  struct Nest : Move {
    Inner inner = Inner::elements;
    size_t shared_axis = 0;  // The one that threads divide.
  };

  Nest arrange(const Move& move) const {
    Nest nest{move};
    std::vector<MoveAxis>& axes = nest.axes;
    const auto contiguous = std::ranges::find(axes, 1, &MoveAxis::from_stride);
    if (contiguous != axes.end() && axes.back().to_stride == 1) {
      if (contiguous + 1 == axes.end()) {
        nest.inner = Inner::rows;
        // A call of the kernel costs more than a few short rows do, so it takes the longer axis.
        const auto rows = axes.rbegin() + 1;
        if (axes.size() > 3 && rows->count * contiguous->count * size_ <= 256 &&
            rows[1].count > rows->count) {
          std::swap(rows[0], rows[1]);
        }
      } else if (size_ <= 4 && axes.back().from_stride != 0) {
        nest.inner = Inner::transpose;
        std::rotate(contiguous, contiguous + 1, axes.end() - 1);
      }
    }
    while (axes.size() < 2) {
      nest.shared_axis = axes.size();
      axes.insert(axes.begin(), MoveAxis{});
    }
    for (MoveAxis& axis : axes)
      axis = {axis.count, axis.from_stride * size_, axis.to_stride * size_};
    nest.from_offset *= size_;
    nest.to_offset *= size_;
    return nest;
  }

  void walk(const Nest& nest, size_t depth, int64_t shared_count, const std::byte* from,
            std::byte* to) const {
    const auto axis = [&](size_t at) {
      MoveAxis result = nest.axes[at];
      if (at == nest.shared_axis) result.count = shared_count;
      return result;
    };
    const MoveAxis outer = axis(depth);
    const bool innermost = depth + 2 == nest.axes.size();
    const MoveAxis inner = axis(depth + 1);
    if (innermost && nest.inner == Inner::rows) {
      kernels_.copy(
          {{from, outer.from_stride}, outer.count, inner.count * size_, {to, outer.to_stride}}, 0);
    } else if (innermost && nest.inner == Inner::transpose) {
      kernels_.transpose[size_ / 2](
          {{from, inner.from_stride}, inner.count, outer.count, {to, outer.to_stride}});
    } else {
      for (int64_t i = 0; i < outer.count; ++i) {
        if (innermost) {
          copy_strided(size_, inner, from + i * outer.from_stride, to + i * outer.to_stride);
        } else {
          walk(nest, depth + 1, shared_count, from + i * outer.from_stride,
               to + i * outer.to_stride);
        }
      }
    }
  }

  const KernelTable& kernels_;
  int size_;
  int64_t shares_;
  std::vector<Nest> nests_;
};

}  // namespace

std::optional<ColumnMove> as_column_move(const Move& move, const Plane& input,
                                         const Plane& output) {
  if (move.element_count() % output.pixels != 0) return std::nullopt;
  const int64_t count = move.element_count() / output.pixels;
  const bool fills = input.pixels * input.channels == 1;
  const bool fits =
      move.to_offset + count <= output.channels &&
      (fills || (input.pixels == output.pixels && move.from_offset + count <= input.channels));
  const int64_t step = fills ? 0 : 1;
  const Move expected = simplified(
      {.axes = {{output.pixels, input.channels * step, output.channels}, {count, step, 1}}});
  if (!fits || move.axes != expected.axes) return std::nullopt;
  return ColumnMove{move.input, move.from_offset, move.to_offset, count, fills};
}

bool moves_only_columns(const StageGraph& graph, const Stage& stage) {
  return std::ranges::all_of(stage.moves, [&](const Move& move) {
    return as_column_move(move, graph.planes[stage.inputs[move.input]], graph.planes[stage.output])
        .has_value();
  });
}

std::unique_ptr<Routine> make_copy_routine(const StageGraph& graph, const Stage& stage) {
  const Plane& output = graph.planes[stage.output];
  std::vector<ColumnMove> columns;
  for (const Move& move : stage.moves) {
    const auto column = as_column_move(move, graph.planes[stage.inputs[move.input]], output);
    if (column) columns.push_back(*column);
  }
  if (columns.size() == stage.moves.size())
    return std::make_unique<ColumnCopy>(graph.kernels, std::move(columns), output);
  if (stage.moves.size() == 1 && stage.inputs.size() == 1) {
    if (auto scatter =
            Scatter::make(graph.kernels, stage.moves[0], graph.planes[stage.inputs[0]], output))
      return scatter;
  }
  return std::make_unique<StridedCopy>(graph.kernels, stage.moves, output);
}

}  // namespace veery::cpu
