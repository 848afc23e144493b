#include "backends/cpu/cpu_backend.h"

#include <algorithm>
#include <unordered_map>

#include "backends/cpu/chain.h"
#include "backends/cpu/cpu_node.h"
#include "backends/cpu/rewrites.h"
#include "backends/cpu/shared_weights.h"
#include "graph/fail.h"
#include "graph/levers.h"
#include "runtime/flush_denormals.h"

namespace veery {
namespace cpu {
namespace {

std::unique_ptr<CpuNode> take(const NodeContext& context) {
  for (const auto family :
       {take_convolution, take_nibble_matmul, take_matmul, take_selection, take_elementwise,
        take_movement, take_gather, take_pool, take_unpool, take_reduction, take_resize,
        take_recurrent, take_svdf, take_top_k, take_spectral, take_roi_align}) {
    if (auto taken = family(context)) return taken;
  }
  return nullptr;
}

class CpuRun final : public CompiledRun {
 public:
  CpuRun(const KernelTable& kernels, const Graph& graph, NodeRun nodes, int threads,
         Precision precision, SharedWeights& shared)
      : kernels_(kernels), nodes_(nodes) {
    // One block in running order, so that a kernel's prefetch runs on into the next one's weights.
    const auto weights = std::make_shared<Buffer>();
    size_t size = 0;
    std::vector<bool> adopts;
    for (const Node* node : nodes) {
      const NodeContext context{kernels, graph, *node, precision};
      const auto& taken = taken_[node] = take(context);
      const PackedPlace& place =
          places_.emplace_back(shared.place(context, *taken, {weights, size}));
      adopts.push_back(place.block != weights || place.offset != size);
      const auto bytes = static_cast<int64_t>(taken->packed_bytes());
      if (!adopts.back()) size += round_up(bytes, Buffer::kAlignment);
    }
    *weights = Buffer(size);
    constexpr size_t kBytesPerThread = size_t{1}
                                       << 20;  // Less is done before a thread has started.
    ThreadPool pool(static_cast<int>(std::min<size_t>(threads, 1 + size / kBytesPerThread)));
    std::vector<std::exception_ptr> errors(nodes.size());
    pool.run(static_cast<int>(nodes.size()), [&](int i, int /*thread*/) {
      try {
        CpuNode& taken = *taken_.at(nodes[i]);
        if (adopts[i]) return taken.adopt(places_[i].block->data() + places_[i].offset);
        const FlushDenormals same_on_every_thread;
        in_context([&] { return graph.describe(nodes[i]->origin); },
                   [&] { taken.pack(weights->data() + places_[i].offset); });
      } catch (...) {
        errors[i] = std::current_exception();
      }
    });
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  }

  bool has_packed(const Node& node, size_t input) const override {
    return taken_.at(&node)->has_packed(input);
  }

  void plan(PlanBuilder& builder) const override {
    StageGraph stages{kernels_, builder};
    Lowering lowering(stages);
    const auto has_elements = [&](ValueId id) { return lowering.shape(id).element_count() > 0; };
    for (const Node* node : nodes_) {
      if (std::ranges::none_of(node->outputs, has_elements)) continue;
      lowering.begin(*node);
      in_context([&] { return builder.graph().describe(node->origin); },
                 [&] { taken_.at(node)->lower(lowering); });
      lowering.end(*node);
    }
    rewrite(stages);
    add_chains(stages);
  }

 private:
  const KernelTable& kernels_;
  NodeRun nodes_;
  std::unordered_map<const Node*, std::unique_ptr<CpuNode>> taken_;
  std::vector<PackedPlace> places_;  // They keep the weights alive.
};

bool has_arithmetic(const Tier* tier, Precision precision) {
  if (precision == Precision::exact) return true;
  const Dot dot = precision == Precision::bfloat16 ? kBfloatDot : kHalfDot;
  return tier != nullptr && tier->kernels.gemm[dot].multiply != nullptr;
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Tier* tier, int threads, Precision precision)
      : tier_(tier),
        threads_(is_on(Lever::parallel_packing) ? threads : 1),
        precision_(has_arithmetic(tier, precision) ? precision : Precision::exact) {}

  std::string_view name() const override { return "cpu"; }
  bool offers(Precision precision) const override { return has_arithmetic(tier_, precision); }

  std::optional<std::string> refusal(const Graph& graph, const Node& node) const override {
    if (tier_ == nullptr) return "this processor is below the baseline";
    try {
      if (take({tier_->kernels, graph, node})) return std::nullopt;
      return fmt::format("no {} kernel", node.op.traits().name);
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::unique_ptr<const CompiledRun> compile(const Graph& graph, NodeRun nodes) const override {
    return std::make_unique<CpuRun>(tier_->kernels, graph, nodes, threads_, precision_, shared_);
  }

 private:
  const Tier* tier_;
  int threads_;
  Precision precision_;
  mutable SharedWeights shared_;  // A backend compiles one program, on one thread.
};

}  // namespace
}  // namespace cpu

std::unique_ptr<const Backend> make_cpu_backend(const cpu::Tier* tier, int threads,
                                                Precision precision) {
  return std::make_unique<cpu::CpuBackend>(tier, threads, precision);
}

}  // namespace veery
