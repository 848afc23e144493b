// Maximum and average pooling.
#include <algorithm>
#include <cmath>

#include "backends/cpu/cpu_node.h"
#include "backends/cpu/routines/folding.h"
#include "backends/cpu/routines/image_window.h"
#include "graph/fail.h"
#include "ops/image.h"

namespace veery::cpu {
namespace {

// The input positions under one output's window.
Range covered(const ops::Sweep& sweep, int64_t index) {
  const int64_t begin = std::clamp<int64_t>(sweep.position(index, 0), 0, sweep.input);
  return {begin, std::clamp(sweep.position(index, sweep.taps), begin, sweep.input)};
}

class Pool final : public Routine {
 public:
  Pool(const KernelTable& kernels, const WindowedInput& input, const ops::Pool& pool,
       const Folding& folding)
      : window_(input.window), folding_(folding), size_(folding.element_size()) {
    const bool is_max = pool.kind == ops::Pool::Kind::max;
    fold_ = kernels.reduce[folding.storage()].fold_windows[is_max ? kMax : kSum];
    // A maximum over a constant border is a lower bound on the windows that touch it.
    if (input.fill)
      border_low_ = folding.range_for({static_cast<float>(pool.clamp(*input.fill))}).low;
    const int64_t taps =
        std::min(window_.y.taps, window_.y.input) * std::min(window_.x.taps, window_.x.input);
    const int64_t vectors =
        divide_up(window_.channels * (is_max ? size_ : 4), 4 * int64_t{kernels.lanes});
    traits = {.name = is_max ? "max_pool" : "average_pool",
              .cycles = static_cast<double>(window_.batch * window_.output_pixels() * vectors) *
                        static_cast<double>(taps + 4),
              .pixel_granule = window_.x.output,
              .column_granule = 64};
  }

  std::optional<Range> reads(size_t /*input*/, Range band) const override {
    return window_.reads(band);
  }

  void run(const Task& task) const override {
    const ops::Sweep& x = window_.x;
    const View& input = task.inputs[0];
    const int64_t offset = task.columns.begin * size_;
    for (int64_t row = task.pixels.begin / x.output; row < task.pixels.end / x.output; ++row) {
      const Range rows = covered(window_.y, row % window_.y.output);
      const int64_t top = window_.row_start(row / window_.y.output, rows.begin);
      for (int64_t at = 0, count = 0; at < x.output; at += count) {
        const Range columns = covered(x, at);
        const bool whole = columns.size() == x.taps;
        count = whole ? std::min(x.output - at, (x.input - columns.end) / x.stride + 1) : 1;
        FoldResult result = folding_.pooled(rows.size() * columns.size());
        if (border_low_ && !(whole && rows.size() == window_.y.taps))
          result.range.low = *border_low_;
        fold_({{input.pixel(top + columns.begin) + offset, x.stride * input.stride},
               count,
               task.columns.size(),
               rows.size(),
               x.input * input.stride,
               columns.size(),
               input.stride,
               task.output.target(row * x.output + at, offset),
               result});
      }
      task.finish({row * x.output, (row + 1) * x.output}, task.columns);
    }
  }

 private:
  ImageWindow window_;
  Folding folding_;
  int64_t size_;
  void (*fold_)(const WindowArgs&);
  std::optional<float> border_low_;
};

void lower(Lowering& lowering, const Node& node, const ops::Pool& pool) {
  const auto any_number = [](float fill) { return !std::isnan(fill); };
  const auto none = [](float /*fill*/) { return false; };
  const WindowedInput input =
      window_over(lowering, node.inputs[0], pool.window, {pool.size[0], pool.size[1]},
                  pool.kind == ops::Pool::Kind::max ? +any_number : +none);
  const ValueId output = node.outputs[0];
  const Folding folding(lowering.type(node.inputs[0]), lowering.type(output),
                        pool.kind == ops::Pool::Kind::max ? kMax : kSum,
                        int64_t{pool.size[0]} * pool.size[1], pool.clamp);
  folding.define(lowering, output,
                 lowering.add(std::make_unique<Pool>(lowering.kernels(), input, pool, folding),
                              {folding.input(lowering, input.image)},
                              Lowering::plane_for(lowering.shape(output), folding.element_size())));
}

}  // namespace

std::unique_ptr<CpuNode> take_pool(const NodeContext& context) {
  const auto* pool = context.node.op.as<ops::Pool>();
  if (pool == nullptr) return nullptr;
  require_supported(pool->kind == ops::Pool::Kind::max || pool->kind == ops::Pool::Kind::average,
                    "no kernel for this kind of pool");
  require_supported(pool->window[0].dilation == 1 && pool->window[1].dilation == 1,
                    "no kernel for a dilated pool");
  context.require_real_values();
  return lowered_by(
      [&node = context.node, pool](Lowering& lowering) { lower(lowering, node, *pool); });
}

}  // namespace veery::cpu
