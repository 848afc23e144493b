// The contract of everything the CPU backend computes. A tensor is a plane of pixels by channels
// (its last axis). A routine computes any band of its output's pixels, through strided views, and
// then applies an epilogue to the band while that is in the first-level cache. Threads, fusion,
// copy-free concatenation and depth-first chains all follow from that.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "backends/cpu/kernel_table.h"

namespace veery {
class Host;
}  // namespace veery

namespace veery::cpu {

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
};

struct View {
  std::byte* data;
  ptrdiff_t stride;  // Between pixels, in bytes.
  int64_t first;     // The pixel at `data`: inside a chain, only a band exists at a time.

  std::byte* pixel(int64_t index) const { return data + (index - first) * stride; }
  Source source(int64_t index, int64_t offset = 0) const { return {pixel(index) + offset, stride}; }
  Target target(int64_t index, int64_t offset = 0) const { return {pixel(index) + offset, stride}; }
};

struct PointwiseOp;

struct Task {
  Range pixels;
  Range columns;
  const View* inputs;
  View output;
  std::byte* scratch;
  const PointwiseOp* epilogue;
  size_t epilogue_size;
  Host* host = nullptr;  // For a routine that keeps state.
  bool resumes = false;  // The scratch memory is as the routine left it after the pixels before.

  // Applies the epilogue to a block of the output that has just been written.
  void finish(Range block_pixels, Range block_columns) const;
};

struct RoutineTraits {
  std::string name;
  double cycles = 0;           // A rough cost of the whole output, to choose threads and chains.
  int64_t pixel_granule = 1;   // A band starts and ends at multiples of this.
  int64_t column_granule = 0;  // Likewise; zero if a task must take all columns.
  // If not zero, it can run in blocks of this many pixels that start anywhere, as fast as whole
  // (see nesting.h).
  int64_t block_pixels = 0;
  size_t scratch_bytes = 0;
  size_t weight_bytes = 0;
  bool multiplies = false;      // It is its nodes' convolution or product.
  bool is_elementwise = false;  // Its epilogue does all the work.
  bool calls_finish = true;
  bool strided = true;       // Otherwise the pixels of all its planes must be dense.
  bool banded = true;        // Otherwise Task::pixels only names a share of the work.
  bool may_throw = false;    // It then runs whole, on the calling thread.
  bool keeps_state = false;  // It must run even if nothing reads its output.

  // Reserves scratch memory and returns its offset.
  size_t add_scratch(size_t bytes);
};

class Routine {
 public:
  virtual ~Routine() = default;

  virtual void run(const Task& task) const = 0;
  // The pixels of an input that a band reads; it never moves back as the band moves on. Nothing
  // means all of them.
  virtual std::optional<Range> reads(size_t /*input*/, Range /*band*/) const { return {}; }
  // Offers the first operation of the epilogue, to be done in registers instead.
  virtual bool absorb(const PointwiseOp& /*op*/) { return false; }

  RoutineTraits traits;
};

}  // namespace veery::cpu
