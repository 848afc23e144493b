#include "backends/cpu/rewrites.h"

#include <algorithm>

#include "backends/cpu/nesting.h"
#include "backends/cpu/routines/copy.h"
#include "backends/cpu/routines/elementwise.h"
#include "graph/levers.h"

namespace veery::cpu {
namespace {

constexpr size_t kMostNestedNodes = 32;

void erase_marked(StageGraph& graph) {
  std::erase_if(graph.stages, [](const Stage& stage) { return stage.output == kNoPlane; });
}

// Lowering looks through stages freely, and leaves them for this to remove.
void remove_unread_stages(StageGraph& graph) {
  std::vector<int> readers = graph.reader_counts();
  for (auto stage = graph.stages.rbegin(); stage != graph.stages.rend(); ++stage) {
    if (readers[stage->output] > 0 || graph.planes[stage->output].buffer >= 0) continue;
    if (stage->routine && stage->routine->traits.keeps_state) continue;
    for (const PlaneId input : stage->inputs) --readers[input];
    stage->output = kNoPlane;
  }
  erase_marked(graph);
}

// The producer moves to the follower's position, where the follower's other operand is ready.
void append_to_epilogue(Stage& producer, Stage& follower, const KernelTable& kernels) {
  PointwiseOp op = follower.epilogue[0];
  for (PointwiseOperand* operand : {&op.a, op.b ? &*op.b : nullptr}) {
    if (operand == nullptr) continue;
    const PlaneId plane = follower.inputs[operand->input];
    operand->input = plane == producer.output ? PointwiseOperand::kOutput
                                              : static_cast<int>(producer.inputs.size());
    if (plane != producer.output) producer.inputs.push_back(plane);
  }
  const bool absorbed = producer.epilogue.empty()
                            ? producer.routine->absorb(op)
                            : absorb_clamp(producer.epilogue.back().params.range, op, kernels);
  if (!absorbed) producer.epilogue.push_back(std::move(op));
  producer.nodes.insert(producer.nodes.end(), follower.nodes.begin(), follower.nodes.end());
  producer.output = follower.output;
  follower = std::exchange(producer, {});
}

void fuse_epilogues(StageGraph& graph) {
  constexpr size_t kLongestEpilogue = 16;
  const std::vector<int> readers = graph.reader_counts();
  std::vector<Stage*> writers(graph.planes.size());
  for (Stage& stage : graph.stages) {
    const Plane& output = graph.planes[stage.output];
    Stage* latest = nullptr;
    for (size_t i = 0; stage.is_elementwise() && i < stage.inputs.size(); ++i) {
      const PlaneId id = stage.inputs[i];
      const Plane& input = graph.planes[id];
      Stage* writer = writers[id];
      const bool is_private =
          input.buffer < 0 && readers[id] == std::ranges::count(stage.inputs, id);
      const bool same_layout = input.pixels == output.pixels && input.channels == output.channels &&
                               input.element_size == output.element_size;
      if (writer == nullptr || !is_private || !same_layout) continue;
      const bool finishes =
          writer->routine ? writer->routine->traits.calls_finish : writer->is_elementwise();
      if (finishes && writer->epilogue.size() < kLongestEpilogue) latest = std::max(latest, writer);
    }
    if (latest != nullptr) append_to_epilogue(*latest, stage, graph.kernels);
    writers[stage.output] = &stage;
  }
  erase_marked(graph);
}

void require_dense(StageGraph& graph, const Stage& stage) {
  graph.planes[stage.output].must_be_dense = true;
  for (const PlaneId input : stage.inputs) graph.planes[input].must_be_dense = true;
}

// Calls `replace(move, input, output)` on each move, and drops those it returns true
// for, then the stages that have none left.
template <class Replace>
void replace_moves(StageGraph& graph, const Replace& replace) {
  for (Stage& stage : graph.stages) {
    if (stage.moves.empty()) continue;
    const size_t count = stage.moves.size();
    std::erase_if(stage.moves, [&](const Move& move) {
      return replace(move, stage.inputs[move.input], stage.output);
    });
    // What is left fills in a plane that others write too.
    if (stage.moves.size() < count) graph.buffer(stage.output);
    if (stage.moves.empty()) stage.output = kNoPlane;
  }
  erase_marked(graph);
}

// A reshape, or a slice or concatenation along the leading axis: one plane lies inside the other.
void share_contiguous_memory(StageGraph& graph) {
  replace_moves(graph, [&](const Move& move, PlaneId input, PlaneId output) {
    if (!move.axes.empty() &&
        (move.axes.size() > 1 || move.axes[0].from_stride != 1 || move.axes[0].to_stride != 1)) {
      return false;
    }
    const int size = graph.planes[output].element_size;
    const auto nests = [&](PlaneId part, PlaneId whole, int64_t offset) {
      return graph.planes[part].bytes() == move.element_count() * size &&
             graph.plan.place(graph.buffer(part), graph.buffer(whole), offset * size);
    };
    if (!nests(output, input, move.from_offset) && !nests(input, output, move.to_offset)) {
      return false;
    }
    graph.planes[input].must_be_dense = graph.planes[output].must_be_dense = true;
    return true;
  });
}

// A slice or concatenation of channels: one plane is some of the other's columns.
void share_columns(StageGraph& graph) {
  replace_moves(graph, [&](const Move& move, PlaneId input, PlaneId output) {
    const auto columns = as_column_move(move, graph.planes[input], graph.planes[output]);
    if (!columns || columns->fills) return false;
    const auto nests = [&](PlaneId id, PlaneId whole, int64_t column) {
      Plane& part = graph.planes[id];
      // Narrower pixels run much faster when they are dense.
      const bool is_wide = part.pixel_bytes() % (4 * int64_t{graph.kernels.lanes}) == 0;
      // From beyond the cache, some columns come far more slowly than a copy that a chain keeps in
      // it.
      const bool is_cached =
          static_cast<size_t>(graph.planes[whole].bytes()) <= graph.kernels.machine.cache_bytes;
      if (!is_cached || part.must_be_dense || part.channels != columns->count || !is_wide ||
          !graph.plan.place(graph.buffer(id), graph.buffer(whole), column * part.element_size)) {
        return false;
      }
      part.parent = whole;
      return true;
    };
    return nests(output, input, columns->from) || nests(input, output, columns->to);
  });
}

// The lever under which `writer` may run inside `reader`, if that pays.
std::optional<Lever> reason_to_nest(const Stage& writer, const Stage& reader) {
  const RoutineTraits& first = writer.routine->traits;
  const RoutineTraits& second = reader.routine->traits;
  if (first.block_pixels == 0 || second.block_pixels == 0 || !first.banded ||
      !reader.reads(0, {0, 1}))
    return std::nullopt;
  if (!reader.moves.empty())
    return first.multiplies ? std::optional(Lever::transposes) : std::nullopt;
  if (first.is_elementwise)
    return second.multiplies ? std::optional(Lever::prologues) : std::nullopt;
  // Attention's products have no weights.
  const bool attends = first.weight_bytes + second.weight_bytes == 0 && !second.is_elementwise;
  return attends ? std::optional(Lever::attention) : std::nullopt;
}

void nest_stages(StageGraph& graph) {
  const std::vector<int> readers = graph.reader_counts();
  std::vector<Stage*> writers(graph.planes.size());
  for (Stage& stage : graph.stages) {
    const PlaneId first = stage.inputs.empty() ? kNoPlane : stage.inputs[0];
    const bool is_private =
        first != kNoPlane && readers[first] == 1 && graph.planes[first].buffer < 0;
    if (Stage* writer = is_private ? writers[first] : nullptr;
        writer != nullptr && writer->nodes.size() < kMostNestedNodes) {
      const std::optional<Lever> lever = reason_to_nest(*writer, stage);
      if (lever && is_on(*lever)) nest(graph, std::exchange(*writer, {}), stage);
    }
    writers[stage.output] = &stage;
  }
  erase_marked(graph);
}

}  // namespace

void rewrite(StageGraph& graph) {
  remove_unread_stages(graph);
  if (is_on(Lever::epilogues)) fuse_epilogues(graph);
  for (Plane& plane : graph.planes) plane.must_be_dense = plane.buffer >= 0;
  if (is_on(Lever::views)) share_contiguous_memory(graph);
  for (const Stage& stage : graph.stages) {
    const bool strided = stage.routine ? stage.routine->traits.strided
                                       : stage.is_elementwise() || moves_only_columns(graph, stage);
    if (!strided) require_dense(graph, stage);
  }
  if (is_on(Lever::views)) share_columns(graph);
  for (Stage& stage : graph.stages) {
    if (stage.routine) continue;
    stage.routine = stage.moves.empty() ? make_elementwise_routine(graph.planes[stage.output])
                                        : make_copy_routine(graph, stage);
  }
  nest_stages(graph);
}

}  // namespace veery::cpu
