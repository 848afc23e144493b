// Picks slices by indices that are known only at run time.
#include "backends/cpu/cpu_node.h"
#include "graph/fail.h"
#include "ops/indexing.h"

namespace veery::cpu {
namespace {

template <class Index>
class Gather final : public Routine {
 public:
  Gather(const KernelTable& kernels, const Shape& input, int axis, int64_t indices,
         int element_size)
      : kernels_(kernels),
        outer_(input.product(0, axis)),
        choices_(input[axis]),
        slice_bytes_(input.product(axis + 1, input.rank()) * element_size),
        indices_(indices) {
    traits = {.name = "gather", .calls_finish = false, .strided = false, .may_throw = true};
  }

  void run(const Task& task) const override {
    const std::span indices(reinterpret_cast<const Index*>(task.inputs[1].data), indices_);
    // Consecutive indices, as in the frames of a sound, are one copy.
    for (int64_t at = 0, count = 0; at < indices_; at += count) {
      const int64_t index = indices[at];
      if (index < 0 || index >= choices_) {
        fail(ErrorKind::invalid_argument, "index {} is outside a dimension of {}", index, choices_);
      }
      const int64_t most = std::min(indices_ - at, choices_ - index);
      for (count = 1; count < most && indices[at + count] == index + count;) ++count;
      kernels_.copy({{task.inputs[0].data + index * slice_bytes_, choices_ * slice_bytes_},
                     outer_,
                     count * slice_bytes_,
                     {task.output.data + at * slice_bytes_, indices_ * slice_bytes_}},
                    0);
    }
  }

 private:
  const KernelTable& kernels_;
  int64_t outer_;
  int64_t choices_;
  int64_t slice_bytes_;
  int64_t indices_;
};

template <class Index>
void lower(Lowering& lowering, const Node& node, int axis) {
  const Shape input = lowering.shape(node.inputs[0]);
  const Plane output = lowering.plane_for(node.outputs[0]);
  auto routine = std::make_unique<Gather<Index>>(
      lowering.kernels(), input, axis < 0 ? axis + input.rank() : axis,
      lowering.shape(node.inputs[1]).element_count(), output.element_size);
  lowering.define_raw(node.outputs[0], lowering.add(std::move(routine),
                                                    {lowering.raw_input(node.inputs[0]),
                                                     lowering.raw_input(node.inputs[1])},
                                                    output));
}

}  // namespace

std::unique_ptr<CpuNode> take_gather(const NodeContext& context) {
  const auto* gather = context.node.op.as<ops::Gather>();
  if (gather == nullptr) return nullptr;
  const DType index = context.input(1).type.dtype;
  require_supported(index == DType::int32 || index == DType::int64, "no kernel for {} indices",
                    index);
  require_supported(gather->batch_dims == 0, "no kernel for batch dimensions");
  require_supported(context.input(0).type.dtype == context.output().type.dtype,
                    "no kernel that converts as it gathers");
  return lowered_by([&node = context.node, index, axis = gather->axis](Lowering& lowering) {
    (index == DType::int32 ? lower<int32_t> : lower<int64_t>)(lowering, node, axis);
  });
}

}  // namespace veery::cpu
