// The pair dot gives exact sums, and the primitive's own arithmetic does the rest.
#include "backends/cpu/routines/integer_lstm.h"

#include "backends/cpu/routines/recurrent_parts.h"
#include "ops/integer_lstm.h"

namespace veery::cpu {
namespace {

using ops::IntegerLstm;
using enum ops::Recurrence::Operand;

// Multiplies dense rows of int16, and gives int32 sums in whole vectors.
class ExactMatrix {
 public:
  ExactMatrix(const NodeContext& context, size_t input)
      : weights_(context.input(input)),
        matrix_(context.kernels, constant_matrix_shape(weights_, &context.input(kBias)),
                {Arithmetic::wide, &context.input(kInput).type, &weights_.type,
                 &context.output().type}) {}

  int64_t depth() const { return matrix_.shape().segment_length; }
  size_t packed_bytes() const { return matrix_.bytes(); }
  void pack(std::byte* memory) {
    matrix_.pack_constant(*weights_.constant, false, nullptr, memory);
    memory_ = memory;
  }

  // `addresses` has room for kMostTileRows more than `count`.
  void multiply(const int16_t* rows, int64_t count, Target sums,
                const std::byte** addresses) const {
    static constexpr ptrdiff_t kOneSegment = 0;
    for (int64_t r = 0; r < count + kMostTileRows; ++r) {
      addresses[r] = reinterpret_cast<const std::byte*>(rows + std::min(r, count - 1) * depth());
    }
    GemmArgs args{.rows = addresses,
                  .row_count = count,
                  .segments = &kOneSegment,
                  .segment_count = 1,
                  .segment_words = matrix_.segment_words(),
                  .prefetch = memory_,
                  .output_storage = kShort};
    for (const PackedMatrix::Panel& panel : matrix_.panels()) {
      matrix_.describe(panel, memory_, args);
      args.output = {sums.data + 4 * panel.first_column, sums.stride};
      matrix_.gemm().multiply(args);
    }
  }

 private:
  const Value& weights_;
  PackedMatrix matrix_;
  const std::byte* memory_ = nullptr;
};

struct IntegerLstmNode final : CpuNode {
  IntegerLstmNode(const NodeContext& node_context, const IntegerLstm& primitive)
      : context(node_context),
        lstm(primitive),
        input_weights(context, kInputWeights),
        output_weights(context, kOutputWeights) {}

  size_t packed_bytes() const override {
    return input_weights.packed_bytes() + output_weights.packed_bytes();
  }
  bool has_packed(size_t input) const override { return input != kInput; }
  void pack(std::byte* memory) override {
    input_weights.pack(memory);
    output_weights.pack(memory + input_weights.packed_bytes());
    bias = context.input(kBias).constant->load();
  }
  void lower(Lowering& lowering) const override;

  NodeContext context;
  const IntegerLstm& lstm;
  ExactMatrix input_weights;
  ExactMatrix output_weights;
  std::shared_ptr<const Buffer> bias;
};

class IntegerLstmRoutine final : public Routine {
 public:
  IntegerLstmRoutine(const IntegerLstmNode& node, const ops::Recurrence::Steps& steps)
      : node_(node),
        steps_(steps),
        rows_(steps.count * steps.batch),
        count_(node.output_weights.depth()),
        input_zero_point_(affine_of(node.context.input(kInput).type).zero_point),
        sums_stride_(round_up(4 * count_ * node.lstm.gates(), Buffer::kAlignment)) {
    ScratchLayout layout;
    layout.add((rows_ + kMostTileRows) * sizeof(void*));
    inputs_ = layout.add(2 * rows_ * node.input_weights.depth());
    from_input_ = layout.add(rows_ * sums_stride_);
    from_output_ = layout.add(steps.batch * sums_stride_);
    outputs_ = layout.add(2 * steps.batch * count_);
    cells_ = layout.add(2 * steps.batch * count_);
    traits = stateful_traits("integer_lstm", layout.bytes());
  }

  void run(const Task& task) const override {
    const IntegerLstm& lstm = node_.lstm;
    const auto shorts = [&](size_t part, int64_t count) {
      return std::span(reinterpret_cast<int16_t*>(task.scratch + part), count);
    };
    const auto sums = [&](size_t part, int64_t row) {
      return reinterpret_cast<const int32_t*>(task.scratch + part + row * sums_stride_);
    };
    auto** addresses = reinterpret_cast<const std::byte**>(task.scratch);
    const std::span inputs = shorts(inputs_, rows_ * node_.input_weights.depth());
    const auto* stored = reinterpret_cast<const uint8_t*>(task.inputs[0].pixel(0));
    for (int16_t& input : inputs) input = static_cast<int16_t>(*stored++ - input_zero_point_);
    node_.input_weights.multiply(inputs.data(), rows_, {task.scratch + from_input_, sums_stride_},
                                 addresses);

    const std::span bias(node_.bias->as<const int32_t>(), count_ * lstm.gates());
    const int32_t zero_point = lstm.quantizer.fixed->zero_point;
    const IntegerLstm::Kept kept{shorts(outputs_, steps_.batch * count_),
                                 shorts(cells_, steps_.batch * count_)};
    lstm.load(*task.host, kept);
    for (int64_t step = 0; step < steps_.count; ++step) {
      node_.output_weights.multiply(kept.outputs.data(), steps_.batch,
                                    {task.scratch + from_output_, sums_stride_}, addresses);
      for (int64_t member = 0; member < steps_.batch; ++member) {
        const int64_t row = steps_.row(step, member);
        lstm.advance(bias, sums(from_input_, row), sums(from_output_, member), kept, member);
        std::ranges::transform(
            kept.outputs.subspan(member * count_, count_), task.output.pixel(row),
            [&](int16_t output) { return static_cast<std::byte>(output + zero_point); });
      }
    }
    lstm.store(*task.host, kept);
  }

 private:
  const IntegerLstmNode& node_;
  ops::Recurrence::Steps steps_;
  int64_t rows_;
  int64_t count_;  // Of cells.
  int32_t input_zero_point_;
  int64_t sums_stride_;
  // Offsets in the scratch memory, which starts with the addresses of a product's rows.
  size_t inputs_ = 0;
  size_t from_input_ = 0;
  size_t from_output_ = 0;
  size_t outputs_ = 0;
  size_t cells_ = 0;
};

void IntegerLstmNode::lower(Lowering& lowering) const {
  const ValueId input = context.node.inputs[kInput];
  const ValueId output = context.node.outputs[0];
  auto routine = std::make_unique<IntegerLstmRoutine>(*this, lstm.steps(lowering.shape(input)));
  lowering.define(output, lowering.add(std::move(routine), {lowering.input(input)},
                                       lowering.plane_for(output)));
}

}  // namespace

std::unique_ptr<CpuNode> take_integer_lstm(const NodeContext& context) {
  const auto* lstm = context.node.op.as<IntegerLstm>();
  if (lstm == nullptr) return nullptr;
  return std::make_unique<IntegerLstmNode>(context, *lstm);
}

}  // namespace veery::cpu
