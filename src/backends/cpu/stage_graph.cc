#include "backends/cpu/stage_graph.h"

namespace veery::cpu {

std::string Stage::name() const {
  std::string text = routine->traits.name;
  for (const PointwiseOp& op : epilogue) text.append(text.empty() ? "" : "+").append(op.name);
  return text;
}

std::optional<Range> Stage::reads(size_t input, Range band) const {
  for (const PointwiseOp& op : epilogue) {
    for (const PointwiseOperand& operand : {op.a, op.b.value_or(op.a)}) {
      if (operand.input != static_cast<int>(input)) continue;
      return operand.period == 0 ? std::optional(band) : std::nullopt;
    }
  }
  return routine->reads(input, band);
}

double StageGraph::cycles(const Stage& stage) const {
  const Plane& output = planes[stage.output];
  const double vectors = static_cast<double>(output.pixels * output.channels) / kernels.lanes;
  double total = stage.routine->traits.cycles;
  for (const PointwiseOp& op : stage.epilogue) total += op.cycles_per_vector * vectors;
  return total;
}

BufferId StageGraph::buffer(PlaneId plane) {
  Plane& known = planes[plane];
  if (known.buffer < 0) known.buffer = plan.temporary(known.bytes());
  return known.buffer;
}

ptrdiff_t StageGraph::stride(PlaneId plane) const {
  while (planes[plane].parent != kNoPlane) plane = planes[plane].parent;
  return planes[plane].pixel_bytes();
}

std::vector<int> StageGraph::reader_counts() const {
  std::vector<int> counts(planes.size());
  for (const Stage& stage : stages) {
    for (const PlaneId input : stage.inputs) ++counts[input];
  }
  return counts;
}

Range StageGraph::reads(const Stage& stage, size_t input, Range band) const {
  return stage.reads(input, band).value_or(Range{0, planes[stage.inputs[input]].pixels});
}

}  // namespace veery::cpu
