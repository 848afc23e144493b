#include "backends/cpu/nesting.h"

#include <algorithm>

#include "graph/types.h"

namespace veery::cpu {
namespace {

// Its inputs are the reader's, with the writer's first in place of the first; then the writer's
// others.
class Nested final : public Routine {
 public:
  Nested(const StageGraph& graph, Stage writer, Stage& reader)
      : writer_(std::move(writer)),
        reader_(std::move(reader.routine)),
        reader_inputs_(reader.inputs.size()),
        between_(graph.planes[writer_.output]) {
    const RoutineTraits& first = writer_.routine->traits;
    traits = reader_->traits;
    traits.name = writer_.name() + "+" + traits.name;
    traits.cycles += graph.cycles(writer_);
    traits.weight_bytes += first.weight_bytes;
    traits.pixel_granule = std::max(traits.pixel_granule, first.pixel_granule);
    traits.block_pixels = std::max(traits.block_pixels, first.block_pixels);
    if (first.multiplies) traits.column_granule = 0;  // Each task would repeat the writer's work.
    writer_scratch_ = traits.add_scratch(first.scratch_bytes);
    views_ = traits.add_scratch((reader_inputs_ + writer_.inputs.size()) * sizeof(View));
    block_ = traits.add_scratch(
        std::min(traits.block_pixels, between_.pixels) * between_.pixel_bytes() + Buffer::kSlack);
  }

  std::optional<Range> reads(size_t input, Range band) const override {
    if (input == 0) return writer_.reads(0, band);
    return input < reader_inputs_ ? reader_->reads(input, band)
                                  : writer_.reads(input - reader_inputs_ + 1, band);
  }

  void run(const Task& task) const override {
    View* const reader_views = reinterpret_cast<View*>(task.scratch + views_);
    View* const writer_views = std::copy_n(task.inputs, reader_inputs_, reader_views);
    writer_views[0] = task.inputs[0];
    std::copy_n(task.inputs + reader_inputs_, writer_.inputs.size() - 1, writer_views + 1);
    Task reading = task;
    reading.inputs = reader_views;
    for (int64_t begin = task.pixels.begin; begin < task.pixels.end; begin = reading.pixels.end) {
      reading.pixels = {begin, std::min(task.pixels.end, end_of_block(begin))};
      reader_views[0] = {task.scratch + block_, between_.pixel_bytes(), begin};
      writer_.routine->run({reading.pixels,
                            {0, between_.channels},
                            writer_views,
                            reader_views[0],
                            task.scratch + writer_scratch_,
                            writer_.epilogue.data(),
                            writer_.epilogue.size(),
                            task.host,
                            reading.resumes});
      reader_->run(reading);
      reading.resumes = true;
    }
  }

 private:
  // Blocks stop at the end of a granule, which for a batched product is one matrix.
  int64_t end_of_block(int64_t begin) const {
    const int64_t end = begin + traits.block_pixels;
    return traits.pixel_granule > 1 ? std::min(end, round_up(begin + 1, traits.pixel_granule))
                                    : end;
  }

  Stage writer_;
  std::unique_ptr<Routine> reader_;
  size_t reader_inputs_;
  Plane between_;
  // In the scratch memory, after the reader's own.
  size_t writer_scratch_;
  size_t views_;
  size_t block_;
};

}  // namespace

void nest(const StageGraph& graph, Stage writer, Stage& reader) {
  const std::vector<PlaneId> inputs = writer.inputs;
  reader.nodes.insert(reader.nodes.end(), writer.nodes.begin(), writer.nodes.end());
  reader.multiply_adds += writer.multiply_adds;
  reader.routine = std::make_unique<Nested>(graph, std::move(writer), reader);
  reader.inputs[0] = inputs[0];
  reader.inputs.insert(reader.inputs.end(), inputs.begin() + 1, inputs.end());
}

}  // namespace veery::cpu
