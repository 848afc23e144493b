// LSTMs and simple recurrent layers: one product for the inputs of all steps, then one per step for
// the whole batch.
#include "backends/cpu/routines/integer_lstm.h"
#include "backends/cpu/routines/recurrent_parts.h"
#include "graph/fail.h"

namespace veery::cpu {
namespace {

using ops::Lstm;
using enum ops::Recurrence::Operand;

const Value* optional_input(const NodeContext& context, size_t position) {
  return context.has(position) ? &context.input(position) : nullptr;
}

std::optional<RowMatrix> optional_matrix(const NodeContext& context, size_t weights,
                                         const Value* bias, const ops::RowQuantizer& quantizer) {
  if (!context.has(weights)) return std::nullopt;
  return RowMatrix(context.kernels, context.input(weights), bias, quantizer);
}

struct RecurrentNode final : CpuNode {
  RecurrentNode(const NodeContext& node_context, const ops::Recurrence& recurrence)
      : context(node_context),
        layer(recurrence),
        lstm(context.node.op.as<Lstm>()),
        input_weights(context.kernels, context.input(kInputWeights),
                      context.has(Lstm::kNormWeights) ? nullptr : &context.input(kBias),
                      layer.quantizer.for_rows_of(context.input(kInput).type)),
        output_weights(context.kernels, context.input(kOutputWeights), nullptr, layer.quantizer),
        second_weights(optional_matrix(context, kSecondWeights, nullptr, layer.quantizer)),
        projection(optional_matrix(context, Lstm::kProjection,
                                   optional_input(context, Lstm::kProjectionBias),
                                   lstm != nullptr ? lstm->hidden_quantizer : layer.quantizer)) {
    for (const size_t vector :
         {size_t{kBias}, size_t{Lstm::kPeepholes}, size_t{Lstm::kNormWeights}}) {
      require_supported(!context.has(vector) || context.input(vector).constant,
                        "no kernel for weights that are computed as the model runs");
    }
  }

  size_t packed_bytes() const override {
    return input_weights.packed_bytes() + output_weights.packed_bytes() +
           (second_weights ? second_weights->packed_bytes() : 0) +
           (projection ? projection->packed_bytes() : 0);
  }
  bool has_packed(size_t input) const override { return input != kInput && input != kSecondInput; }

  void pack(std::byte* memory) override {
    memory = output_weights.pack(input_weights.pack(memory));
    if (second_weights) memory = second_weights->pack(memory);
    if (projection) projection->pack(memory);
    if (lstm == nullptr) return;
    const auto keep = [&](size_t input) -> const float* {
      if (!context.has(input)) return nullptr;
      return vectors.emplace_back(context.input(input).constant->load())->as<float>();
    };
    cell_args = {.cells = input_weights.columns() / lstm->gates(),
                 .coupled = lstm->coupled,
                 .activation = activation_args(layer.activation),
                 .peepholes = keep(Lstm::kPeepholes),
                 .norm_weights = keep(Lstm::kNormWeights),
                 .norm_bias = keep(kBias),
                 .norm_epsilon = Lstm::kNormEpsilon,
                 .sum_bounds = {},
                 .normalized_bounds = bounds_of(lstm->normalized_clamp),
                 .cell_bounds = bounds_of(lstm->cell_clamp),
                 .cell_step = lstm->cell_step};
    std::ranges::transform(lstm->sum_clamps, cell_args.sum_bounds, bounds_of);
  }

  void lower(Lowering& lowering) const override;

  NodeContext context;
  const ops::Recurrence& layer;
  const Lstm* lstm;  // Null for a simple layer.
  RowMatrix input_weights;
  RowMatrix output_weights;
  std::optional<RowMatrix> second_weights;
  std::optional<RowMatrix> projection;
  std::vector<std::shared_ptr<const Buffer>> vectors;
  LstmArgs cell_args{};
};

class Recurrent final : public Routine {
 public:
  Recurrent(const RecurrentNode& node, const ops::Recurrence::Steps& steps, int64_t outputs)
      : node_(node),
        kernels_(node.context.kernels),
        steps_(steps),
        outputs_(outputs),
        storage_(node.layer.quantizer.fixed ? kByte : kFloat),
        sums_stride_(stride_for(node.input_weights.columns())),
        stride_(stride_for(std::max(outputs, node.cell_args.cells))) {
    ScratchLayout layout;
    layout.add(std::max({node.input_weights.scratch_bytes(), node.output_weights.scratch_bytes(),
                         node.second_weights ? node.second_weights->scratch_bytes() : 0,
                         node.projection ? node.projection->scratch_bytes() : 0}));
    from_input_ = layout.add(steps.count * steps.batch * sums_stride_);
    from_output_ = layout.add(steps.batch * sums_stride_);
    for (size_t* part : {&cells_, &hidden_, &reals_, &bytes_}) {
      *part = layout.add(steps.batch * stride_);
    }
    traits = stateful_traits(node.lstm != nullptr ? "lstm" : "rnn", layout.bytes());
  }

  void run(const Task& task) const override {
    const int64_t batch = steps_.batch;
    const Target sums{task.scratch + from_input_, sums_stride_};
    node_.input_weights.multiply({task.inputs[0].source(0), storage_, steps_.count * batch}, sums,
                                 task.scratch);
    if (node_.second_weights) {
      node_.second_weights->multiply({task.inputs[1].source(0), kFloat, steps_.count * batch}, sums,
                                     task.scratch, {sums.data, sums.stride});
    }
    exchange_states(task, true);
    const std::byte* last = task.scratch + (storage_ == kByte ? bytes_ : reals_);
    for (int64_t step = 0; step < steps_.count; ++step) {
      node_.output_weights.multiply({{last, stride_}, storage_, batch},
                                    {task.scratch + from_output_, sums_stride_}, task.scratch);
      advance(task, step);
      kernels_.copy(
          {{last, stride_},
           batch,
           task.output.stride,
           {task.output.pixel(steps_.row(step, 0)), task.output.stride * steps_.batch_stride}},
          0);
    }
    exchange_states(task, false);
  }

 private:
  static int64_t stride_for(int64_t floats) { return round_up(4 * floats, Buffer::kAlignment); }

  // Between the session's dense states and the padded rows that the steps work on.
  void exchange_states(const Task& task, bool load) const {
    const auto exchange = [&](const ops::State& state, int64_t count, size_t part,
                              const std::optional<ops::DynamicQuantization>& fixed) {
      auto* kept =
          reinterpret_cast<std::byte*>(state.values(*task.host, steps_.batch * count).data());
      RowArgs rows{{kept, 4 * count}, steps_.batch, count, {task.scratch + part, stride_}};
      if (!load) rows = {{task.scratch + part, stride_}, steps_.batch, count, {kept, 4 * count}};
      if (fixed) return (load ? quantize_rows : dequantize_rows)(kernels_, rows, *fixed);
      rows.columns *= 4;
      kernels_.copy(rows, 0);
    };
    exchange(node_.layer.output_state, outputs_, storage_ == kByte ? bytes_ : reals_,
             node_.layer.quantizer.fixed);
    if (node_.lstm != nullptr) exchange(node_.lstm->cell_state, node_.cell_args.cells, cells_, {});
  }

  // From the sums to the step's output.
  void advance(const Task& task, int64_t step) const {
    const Lstm* lstm = node_.lstm;
    for (int64_t member = 0; member < steps_.batch; ++member) {
      const float* from_input =
          floats(task.scratch + from_input_ + steps_.row(step, member) * sums_stride_);
      const float* from_output = floats(task.scratch + from_output_ + member * sums_stride_);
      std::byte* own = task.scratch + member * stride_;
      if (lstm == nullptr) {
        kernels_.recurrent.activate_sum(activation_args(node_.layer.activation), from_input,
                                        from_output, outputs_, floats(own + reals_));
      } else {
        kernels_.recurrent.lstm_step(node_.cell_args, from_input, from_output, floats(own + cells_),
                                     floats(own + (node_.projection ? hidden_ : reals_)));
      }
    }
    if (lstm == nullptr) return;
    const Target reals{task.scratch + reals_, stride_};
    if (node_.projection) {
      node_.projection->multiply({{task.scratch + hidden_, stride_}, kFloat, steps_.batch}, reals,
                                 task.scratch, {}, lstm->projection_clamp);
    }
    if (const auto& fixed = (node_.projection ? lstm->quantizer : lstm->hidden_quantizer).fixed) {
      quantize_rows(
          kernels_,
          {{reals.data, stride_}, steps_.batch, outputs_, {task.scratch + bytes_, stride_}},
          *fixed);
    }
  }

  const RecurrentNode& node_;
  const KernelTable& kernels_;
  ops::Recurrence::Steps steps_;
  int64_t outputs_;
  Storage storage_;  // Of the input and the output.
  int64_t sums_stride_;
  int64_t stride_;
  // Offsets in the scratch memory, whose start the products use.
  size_t from_input_ = 0;
  size_t from_output_ = 0;
  size_t cells_ = 0;
  size_t hidden_ = 0;
  size_t reals_ = 0;  // The last output, as floats and as bytes.
  size_t bytes_ = 0;
};

void RecurrentNode::lower(Lowering& lowering) const {
  const Node& node = context.node;
  std::vector<PlaneId> inputs{lowering.input(node.inputs[kInput])};
  if (second_weights) inputs.push_back(lowering.input(node.inputs[kSecondInput]));
  const Plane output = lowering.plane_for(node.outputs[0]);
  auto routine = std::make_unique<Recurrent>(
      *this, layer.steps(lowering.shape(node.inputs[kInput])), output.channels);
  lowering.define(node.outputs[0], lowering.add(std::move(routine), std::move(inputs), output));
}

}  // namespace

std::unique_ptr<CpuNode> take_recurrent(const NodeContext& context) {
  const ops::Recurrence* layer = context.node.op.as<Lstm>();
  if (layer == nullptr) layer = context.node.op.as<ops::Rnn>();
  if (layer == nullptr) return take_integer_lstm(context);
  require_supported(!layer->activation.logistic, "no kernel for a logistic activation");
  return std::make_unique<RecurrentNode>(context, *layer);
}

}  // namespace veery::cpu
