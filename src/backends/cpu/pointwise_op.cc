#include "backends/cpu/pointwise_op.h"

#include <algorithm>
#include <cstring>

#include "graph/buffer.h"

namespace veery::cpu {
namespace {

// Narrow rows waste lanes and pay the loop's overhead each. Where an operand is the same for every
// row, this many copies of it side by side let that many rows go as one.
constexpr int64_t kJoinedRows = 32;
constexpr int64_t kNarrowBytes = 128;

PointwiseSource source_of(const PointwiseOperand& operand, const Task& task, int64_t pixel,
                          int64_t column) {
  const View& view =
      operand.input == PointwiseOperand::kOutput ? task.output : task.inputs[operand.input];
  const bool advances = operand.period == 0 || (operand.hold == 1 && operand.period > 1);
  return {view.pixel(operand.pixel(pixel)) + (operand.repeats ? 0 : column * operand.element_size),
          advances ? view.stride : 0, operand.repeats};
}

// Up to where the operand's stride holds, from `pixel` on.
int64_t end_of_run(const PointwiseOperand& operand, int64_t pixel, int64_t end) {
  if (operand.period <= 1) return end;
  const int64_t length = operand.hold > 1 ? operand.hold : operand.period;
  return std::min(end, (pixel / length + 1) * length);
}

bool continues_across_rows(const PointwiseSource& source, int64_t row_bytes) {
  return source.repeats ? source.stride == 0 : source.stride == row_bytes;
}

void run_block(const PointwiseOp& op, PointwiseBlock block) {
  const int64_t row_bytes = block.columns * op.a.element_size;
  const bool a_continues = continues_across_rows(block.a, row_bytes);
  const bool b_continues = !op.b || continues_across_rows(block.b, row_bytes);
  const bool dense = block.output.stride == block.columns * op.output_size;
  if (dense && a_continues && b_continues) {
    block.columns *= block.rows;
    block.rows = 1;
  } else if (dense && (a_continues || b_continues) && row_bytes <= kNarrowBytes &&
             block.rows >= 2 * kJoinedRows && (a_continues ? block.b : block.a).stride == 0) {
    alignas(Buffer::kAlignment) std::byte copies[kJoinedRows * kNarrowBytes + Buffer::kSlack];
    PointwiseBlock joined{block.rows / kJoinedRows,
                          block.columns * kJoinedRows,
                          {block.a.data, block.a.stride * kJoinedRows, block.a.repeats},
                          {block.b.data, block.b.stride * kJoinedRows, block.b.repeats},
                          {block.output.data, block.output.stride * kJoinedRows}};
    PointwiseSource& constant = a_continues ? joined.b : joined.a;
    std::memcpy(copies, constant.data, row_bytes);
    for (int64_t filled = row_bytes; filled < kJoinedRows * row_bytes; filled *= 2) {
      std::memcpy(copies + filled, copies, filled);
    }
    constant.data = copies;
    op.kernel(joined, op.params);
    const int64_t done = joined.rows * kJoinedRows;
    block.rows -= done;
    block.a.data += done * block.a.stride;
    block.b.data += done * block.b.stride;
    block.output.data += done * block.output.stride;
  }
  op.kernel(block, op.params);
}

}  // namespace

void PointwiseOp::apply(const Task& task, Range pixels, Range columns) const {
  for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
    const int64_t end = end_of_run(a, pixel, b ? end_of_run(*b, pixel, pixels.end) : pixels.end);
    const PointwiseSource first = source_of(a, task, pixel, columns.begin);
    run_block(*this, {end - pixel, columns.size(), first,
                      b ? source_of(*b, task, pixel, columns.begin) : first,
                      task.output.target(pixel, columns.begin * output_size)});
    pixel = end;
  }
}

void Task::finish(Range block_pixels, Range block_columns) const {
  for (size_t i = 0; i < epilogue_size; ++i) epilogue[i].apply(*this, block_pixels, block_columns);
}

}  // namespace veery::cpu
