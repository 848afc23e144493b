// SVDF layers: a product for the new features, then one pass over each filter's history.
#include <cstring>
#include <numeric>

#include "backends/cpu/routines/recurrent_parts.h"
#include "graph/fail.h"

namespace veery::cpu {
namespace {

struct SvdfNode final : CpuNode {
  SvdfNode(const NodeContext& node_context, const ops::Svdf& svdf)
      : context(node_context),
        layer(svdf),
        features(context.kernels, context.input(1), nullptr,
                 layer.quantizer.for_rows_of(context.input(0).type)),
        units(features.columns() / layer.rank) {
    const Value& time = context.input(2);
    require_supported(time.constant && time.shape.rank() == 2 && time.shape[1] > 0 &&
                          time.shape[0] == features.columns() && has_bias_of(units),
                      "no kernel for weights that are computed as the model runs");
    args = {time.shape[0], time.shape[1], nullptr, layer.feature_step};
  }

  bool has_bias_of(int64_t count) const {
    return !context.has(3) || (context.input(3).constant && context.input(3).shape == Shape{count});
  }

  size_t packed_bytes() const override {
    return features.packed_bytes() + 4 * (args.filters * args.memory + units);
  }
  bool has_packed(size_t input) const override { return input > 0; }

  void pack(std::byte* memory) override {
    memory = features.pack(memory);
    context.kernels.transpose[2]({{context.input(2).constant->load()->data(), 4 * args.memory},
                                  args.filters,
                                  args.memory,
                                  {memory, 4 * args.filters}});
    args.time_weights = floats(memory);
    bias = floats(memory) + args.filters * args.memory;
    std::fill_n(bias, units, 0.0F);
    if (context.has(3)) std::memcpy(bias, context.input(3).constant->load()->data(), 4 * units);
  }

  void lower(Lowering& lowering) const override;

  NodeContext context;
  const ops::Svdf& layer;
  RowMatrix features;
  int64_t units;
  SvdfArgs args{};
  float* bias = nullptr;
};

class Svdf final : public Routine {
 public:
  Svdf(const SvdfNode& node, int64_t batch)
      : node_(node),
        batch_(batch),
        output_quantizer_(ops::RowQuantizer{}.for_rows_of(node.context.output().type)) {
    ScratchLayout layout;
    layout.add(node.features.scratch_bytes());
    features_ = layout.add(4 * batch * node.args.filters);
    sums_ = layout.add(4 * node.args.filters);
    totals_ = layout.add(4 * node.units);
    traits = stateful_traits("svdf", layout.bytes());
  }

  void run(const Task& task) const override {
    const KernelTable& kernels = node_.context.kernels;
    const int64_t filters = node_.args.filters;
    const int64_t units = node_.units;
    const int64_t history = node_.args.memory * filters;
    const auto& fixed = output_quantizer_.fixed;
    float* kept = node_.layer.state.values(*task.host, batch_ * history).data();
    node_.features.multiply({task.inputs[0].source(0), fixed ? kByte : kFloat, batch_},
                            {task.scratch + features_, 4 * filters}, task.scratch);
    float* sums = floats(task.scratch + sums_);
    float* totals = floats(task.scratch + totals_);
    for (int64_t member = 0; member < batch_; ++member) {
      kernels.recurrent.svdf_step(node_.args, floats(task.scratch + features_) + member * filters,
                                  kept + member * history, sums);
      kernels.recurrent.activate_sum(activation_args(node_.layer.activation),
                                     add_all_but_last(sums, totals), sums, units, totals);
      node_.layer.wrap({totals, static_cast<size_t>(units)});
      RowArgs row{{task.scratch + totals_, 0}, 1, units, task.output.target(member)};
      if (fixed) {
        quantize_rows(kernels, row, *fixed);
      } else {
        row.columns *= 4;
        kernels.copy(row, 0);
      }
    }
  }

 private:
  // Returns each unit's bias plus all its sums but the last, which it moves to sums[unit].
  const float* add_all_but_last(float* sums, float* totals) const {
    const int64_t rank = node_.layer.rank;
    if (rank == 1) return node_.bias;
    for (int64_t unit = 0; unit < node_.units; ++unit) {
      const float* own = sums + unit * rank;
      totals[unit] = std::accumulate(own, own + rank - 1, node_.bias[unit]);
      sums[unit] = own[rank - 1];
    }
    return totals;
  }

  const SvdfNode& node_;
  int64_t batch_;
  ops::RowQuantizer output_quantizer_;
  size_t features_;
  size_t sums_;
  size_t totals_;
};

void SvdfNode::lower(Lowering& lowering) const {
  const Node& node = context.node;
  const Plane output = lowering.plane_for(node.outputs[0]);
  lowering.define(node.outputs[0], lowering.add(std::make_unique<Svdf>(*this, output.pixels),
                                                {lowering.input(node.inputs[0])}, output));
}

}  // namespace

std::unique_ptr<CpuNode> take_svdf(const NodeContext& context) {
  const auto* svdf = context.node.op.as<ops::Svdf>();
  return svdf == nullptr ? nullptr : std::make_unique<SvdfNode>(context, *svdf);
}

}  // namespace veery::cpu
