#include "ops/work.h"

#include "graph/checkpoint.h"
#include "ops/checks.h"
#include "ops/image.h"
#include "ops/integer_lstm.h"
#include "ops/multiply_adds.h"
#include "ops/recurrent.h"
#include "ops/roi_align.h"
#include "ops/unpool.h"
#include "ops/windows.h"

namespace veery::ops {
namespace {

double elements_of(std::span<const TensorView> tensors) {
  double count = 0;
  for (const TensorView& tensor : tensors) count += static_cast<double>(tensor.element_count());
  return count;
}

// The elements of the input that one output looks at. Zero unless the primitive is a pool.
double window_of(const Op& op, const Operands& operands) {
  if (const auto* pool = op.as<Pool>()) {
    const Shape& image = operands.in(0).shape;
    return static_cast<double>(std::min<int64_t>(pool->size[0], image[1]) *
                               std::min<int64_t>(pool->size[1], image[2]));
  }
  if (const auto* pool = op.as<PoolPositions>()) return pool->size[0] * pool->size[1];
  if (op.as<ReduceWindow>() == nullptr) return 0;
  double window = 1;
  for (const int64_t size : integers(operands.in(2))) window *= static_cast<double>(size);
  return window;
}

// At most: a cell's samples, or all the pixels under it, for each channel.
double sampling_steps(const Op& op, const Operands& operands) {
  const auto* align = op.as<RoiAlign>();
  if (align == nullptr) return 0;
  const Shape& image = operands.in(0).shape;
  double taps = 1;
  double samples = 0;
  for (const int axis : {0, 1}) {
    const int64_t covered = image[1 + axis] / align->size[axis] + 2;
    taps *= static_cast<double>(
        align->samples[axis] > 0 ? std::min<int64_t>(2 * align->samples[axis], covered) : covered);
    samples += align->samples[axis];
  }
  const Shape& output = operands.out().shape;
  return static_cast<double>(output.product(0, 3)) *
         (taps * static_cast<double>(output[3]) + samples);
}

// A kernel copies the rows under each band of windows with their padding, and so also all that a
// dilation or a stride skips.
double staged_elements(const Op& op, const Operands& operands) {
  const auto* conv = op.as<Conv>();
  if (conv == nullptr || operands.out().element_count() == 0) return 0;
  const Shape& weights = operands.in(1).shape;
  if (conv->groups > 1 && weights[3] == 1) return 0;  // Depthwise ones read in place.
  const auto span_of = [](const Sweep& sweep, int64_t windows) {
    return (windows - 1) * sweep.stride + sweep.extent();
  };
  const Shape& image = operands.in(0).shape;
  const Sweep rows = conv->window[0].sweep(image[1], weights[1]);
  const Sweep columns = conv->window[1].sweep(image[2], weights[2]);
  return static_cast<double>(image[0] * rows.output) *
         static_cast<double>(span_of(rows, std::min<int64_t>(rows.output, 2))) *
         static_cast<double>(span_of(columns, columns.output)) * static_cast<double>(image[3]);
}

// Each row of the input meets all the weights.
double recurrent_steps(const Op& op, const Operands& operands) {
  if (!op.as<Rnn>() && !op.as<Lstm>() && !op.as<IntegerLstm>() && !op.as<Svdf>()) return 0;
  const Shape& input = operands.in(0).shape;
  double weights = 0;
  for (size_t i = 1; i < operands.inputs.size(); ++i) {
    if (i != Recurrence::kSecondInput) weights += elements_of(operands.inputs.subspan(i, 1));
  }
  return static_cast<double>(input.product(0, input.rank() - 1)) * weights;
}

}  // namespace

double operations_over(std::span<const TensorView> tensors) {
  return operations_to_pass(tensors.size()) + kOperationsPerStep * elements_of(tensors);
}

Work work_of(const Op& op, const Operands& operands) {
  const auto read = op.traits().reads_only_shapes ? operands.inputs.first(0) : operands.inputs;
  const double once = operations_over(read) + operations_over(operands.outputs);
  const double products = static_cast<double>(multiply_adds(op, operands)) +
                          recurrent_steps(op, operands) + sampling_steps(op, operands);
  const double taps = window_of(op, operands) * elements_of(operands.outputs);
  // The reference holds the factors of a product, or else a tensor's worth of sums, as doubles.
  double held = products > 0 ? 2 * elements_of(read) : elements_of(operands.outputs);
  if (op.traits().moves_only) held = 0;
  return {.in_kernels = once + products + kOperationsPerStep * taps + staged_elements(op, operands),
          .in_reference = once + kOperationsPerStep * (products + taps),
          .reference_bytes = static_cast<size_t>(held) * sizeof(double)};
}

}  // namespace veery::ops
