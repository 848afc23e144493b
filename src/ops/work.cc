#include "ops/work.h"

#include "graph/checkpoint.h"
#include "ops/checks.h"
#include "ops/image.h"
#include "ops/integer_lstm.h"
#include "ops/multiply_adds.h"
#include "ops/recurrent.h"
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
  const auto clipped = [&](std::array<int, 2> size) {
    const Shape& image = operands.in(0).shape;
    return static_cast<double>(std::min<int64_t>(size[0], image[1]) *
                               std::min<int64_t>(size[1], image[2]));
  };
  if (const auto* pool = op.as<Pool>()) return clipped(pool->size);
  if (const auto* pool = op.as<PoolPositions>()) return clipped(pool->size);
  if (op.as<ReduceWindow>() == nullptr) return 0;
  double window = 1;
  for (const int64_t size : integers(operands.in(2))) window *= static_cast<double>(size);
  return window;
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
  const double products =
      static_cast<double>(multiply_adds(op, operands)) + recurrent_steps(op, operands);
  const double taps = window_of(op, operands) * elements_of(operands.outputs);
  // The reference holds the factors of a product, or else a tensor's worth of sums, as doubles.
  double held = products > 0 ? 2 * elements_of(read) : elements_of(operands.outputs);
  if (op.traits().moves_only) held = 0;
  return {.in_kernels = once + products + kOperationsPerStep * taps,
          .in_reference = once + kOperationsPerStep * (products + taps),
          .reference_bytes = static_cast<size_t>(held) * sizeof(double)};
}

}  // namespace veery::ops
