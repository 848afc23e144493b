// What a backend provides. It works in three phases, so that a resize repeats only the last:
//   refusal  says, from descriptions alone, whether it runs a node at every valid shape;
//   compile  packs the weights of a run of nodes, once per program;
//   plan     turns that run into steps for one set of shapes, fusing as it likes.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "graph/graph.h"
#include "veery/precision.h"

namespace veery {

class PlanBuilder;

using NodeRun = std::span<const Node* const>;

// Immutable, like the steps it makes: sessions on many threads share them.
class CompiledRun {
 public:
  virtual ~CompiledRun() = default;
  // Whether it keeps its own form of a constant input. The runtime keeps all others in memory.
  virtual bool has_packed(const Node& /*node*/, size_t /*input*/) const { return false; }
  virtual void plan(PlanBuilder& builder) const = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::string_view name() const = 0;
  virtual bool offers(Precision precision) const { return precision == Precision::exact; }
  // If not, its plans copy what they read from and write to the host's buffers, each tensor in a
  // step of its own that is marked Transfer::copy.
  virtual bool works_in_host_memory() const { return true; }
  // Whether a child of fork can go on using it. A device's driver may wait there for ever.
  virtual bool survives_fork() const { return works_in_host_memory(); }
  // Whether it must have its own, padded, copy of the node's tensors, so that none can be imported.
  virtual bool needs_padding(const Node& /*node*/) const { return false; }
  // Nothing if it takes the node, else the reason.
  virtual std::optional<std::string> refusal(const Graph& graph, const Node& node) const = 0;
  // The graph and the span outlive the result.
  virtual std::unique_ptr<const CompiledRun> compile(const Graph& graph, NodeRun nodes) const = 0;
};

}  // namespace veery
