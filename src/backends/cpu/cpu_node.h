// A node that the CPU backend has taken. Making one is cheap, and throws `unsupported` with the
// reason if the backend cannot run the node; so the support query and the compiler cannot disagree.
#pragma once

#include <memory>

#include "backends/cpu/lowering.h"
#include "veery/precision.h"

namespace veery::cpu {

struct NodeContext {
  const KernelTable& kernels;
  const Graph& graph;
  const Node& node;
  Precision precision = Precision::exact;

  bool has(size_t position) const { return node.input(position) != kNoValue; }
  const Value& input(size_t position) const { return graph.values[node.inputs[position]]; }
  const Value& output() const { return graph.values[node.outputs[0]]; }
  // Throws `unsupported` unless the first input and the output are floats or quantized.
  void require_real_values() const {
    storage_of(input(0).type);
    storage_of(output().type);
  }
};

class CpuNode {
 public:
  virtual ~CpuNode() = default;

  virtual size_t packed_bytes() const { return 0; }
  // `memory` has that size, and outlives the node.
  virtual void pack(std::byte* /*memory*/) {}
  // In place of pack(), for memory that an equal node packs (shared_weights.h).
  virtual bool can_adopt() const { return false; }
  virtual void adopt(const std::byte* /*memory*/) {}
  virtual bool has_packed(size_t /*input*/) const { return false; }
  // Only called if an output has elements.
  virtual void lower(Lowering& lowering) const = 0;
};

// For a node without weights: `lower` is a function of the Lowering.
template <class Lower>
std::unique_ptr<CpuNode> lowered_by(Lower lower) {
  class Plain final : public CpuNode {
   public:
    explicit Plain(Lower function) : function_(std::move(function)) {}
    void lower(Lowering& lowering) const override { function_(lowering); }

   private:
    Lower function_;
  };
  return std::make_unique<Plain>(std::move(lower));
}

// One per file in routines/. Each returns null for a node that is not of its kind.
std::unique_ptr<CpuNode> take_convolution(const NodeContext& context);
std::unique_ptr<CpuNode> take_nibble_matmul(const NodeContext& context);
std::unique_ptr<CpuNode> take_matmul(const NodeContext& context);
std::unique_ptr<CpuNode> take_selection(const NodeContext& context);
std::unique_ptr<CpuNode> take_elementwise(const NodeContext& context);
std::unique_ptr<CpuNode> take_movement(const NodeContext& context);
std::unique_ptr<CpuNode> take_gather(const NodeContext& context);
std::unique_ptr<CpuNode> take_pool(const NodeContext& context);
std::unique_ptr<CpuNode> take_unpool(const NodeContext& context);
std::unique_ptr<CpuNode> take_recurrent(const NodeContext& context);
std::unique_ptr<CpuNode> take_top_k(const NodeContext& context);
std::unique_ptr<CpuNode> take_svdf(const NodeContext& context);
std::unique_ptr<CpuNode> take_reduction(const NodeContext& context);
std::unique_ptr<CpuNode> take_resize(const NodeContext& context);
std::unique_ptr<CpuNode> take_roi_align(const NodeContext& context);
std::unique_ptr<CpuNode> take_spectral(const NodeContext& context);

}  // namespace veery::cpu
