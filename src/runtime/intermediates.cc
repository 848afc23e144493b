#include "runtime/intermediates.h"

#include <algorithm>

#include "graph/fail.h"
#include "passes/passes.h"
#include "runtime/excerpt.h"
#include "runtime/executor.h"

namespace veery {

Intermediates::Excerpt::Excerpt(Executor& executor, Graph graph)
    : schedule(executor.executable().compile_excerpt(std::move(graph))),
      frame(executor, *schedule) {}

Intermediates::Intermediates(Executor& executor, Frame& frame, const Bindings& bindings)
    : executor_(executor), frame_(frame), bindings_(bindings), notes_(graph().values.size()) {
  for (const ValueId id : graph().inputs) notes_[id].is_input = true;
  for (const ValueId id : graph().outputs) notes_[id].is_output = true;
  for (const Node& node : graph().nodes) {
    for (const ValueId id : node.outputs) notes_[id].is_computed = true;
  }
}

std::optional<TensorView> Intermediates::held(ValueId value) {
  if (std::optional<TensorView> view = frame_.find(value)) {
    const Note& note = notes_[value];
    if (note.is_input) view->data = bindings_.input_memory(value).value_or(view->data);
    const bool is_current = has_run_ || !note.is_computed || note.is_output ||
                            executor_.executable().keeps_all_tensors();
    return is_current ? view : std::nullopt;
  }
  if (!has_run_) return std::nullopt;
  if (const auto known = recomputed_.find(value); known != recomputed_.end())
    return known->second.view();
  if (has_followed_ && std::ranges::count(follower_->schedule->graph.outputs, value) > 0) {
    return follower_->frame.tensor(value);
  }
  return std::nullopt;
}

TensorView Intermediates::read(const Module& module, ValueId value) {
  if (const std::optional<TensorView> view = held(value)) return *view;
  const Executor::Working working(executor_);
  if (has_run_ && spares_.contains(value)) {
    keep(module, value);
    return recomputed_.insert(spares_.extract(value)).position->second.view();
  }
  Graph part =
      excerpt_of(source(module), graph(), {&value, 1}, [&](ValueId id) { return is_at_hand(id); });
  if (part.nodes.empty()) {
    fail(ErrorKind::invalid_argument, "tensor {} has no data: no operator computes it", value);
  }
  keep(module, value);
  if (const std::optional<std::string> reason = obstacle(part)) refuse(value, *reason);
  // Cutting out even one node goes through the whole graph.
  const size_t before = std::exchange(
      nodes_recomputed_, nodes_recomputed_ + part.nodes.size() + source_->nodes.size() / 16);
  Excerpt excerpt(executor_, std::move(part));
  const auto results = run(excerpt);
  if (!results) refuse(value, "it depends on a variable, a table or random numbers");
  const Tensor& result =
      recomputed_.insert_or_assign(value, Tensor(results->front())).first->second;
  const size_t enough = 4 * source_->nodes.size();
  if (before <= enough && nodes_recomputed_ > enough) compute_spares();
  return result.view();
}

// The caller may have written to the outputs, so they are not relied on.
bool Intermediates::is_at_hand(ValueId value) {
  return value < graph().source_values ? !notes_[value].is_output && held(value).has_value()
                                       : has_run_ && frame_.schedule().roles[value].slot != 0;
}

void Intermediates::compute_spares() {
  std::vector<bool> is_sure(source_->values.size());  // To be what the run had.
  for (ValueId id = 0; id < std::ssize(is_sure); ++id) {
    is_sure[id] = graph().is_constant(id) || (is_at_hand(id) && !input_obstacle(id));
  }
  std::vector<ValueId> wanted;
  for (const Node& node : source_->nodes) {
    const auto sure = [&](ValueId id) { return id == kNoValue || is_sure[id]; };
    const OpTraits& traits = node.op.traits();
    if (traits.has_effects || traits.needs_host || !std::ranges::all_of(node.inputs, sure))
      continue;
    for (const ValueId id : node.outputs) {
      if (!is_sure[id] && id < graph().source_values && !notes_[id].is_output) wanted.push_back(id);
      is_sure[id] = true;
    }
  }
  try {
    Excerpt all(executor_,
                excerpt_of(*source_, graph(), wanted, [&](ValueId id) { return is_at_hand(id); }));
    const auto results = run(all);
    for (size_t i = 0; results && i < wanted.size(); ++i) spares_.emplace(wanted[i], (*results)[i]);
  } catch (const Error& error) {
    spares_.clear();  // Each is then computed when it is read, and reports its own error.
    if (error.kind() == ErrorKind::cancelled) throw;
  }
}

const Graph& Intermediates::source(const Module& module) {
  if (!source_)
    source_ = std::make_unique<Graph>(std::move(with_calls_inlined(module)[graph().index]));
  return *source_;
}

Graph Intermediates::removed_part(const Graph& source, std::span<const ValueId> wanted) const {
  return excerpt_of(source, graph(), wanted, [&](ValueId id) { return notes_[id].is_computed; });
}

bool Intermediates::keep(const Module& module, ValueId value) {
  if (graph().source_value(value).constant || frame_.schedule().roles[value].slot != 0) {
    return notes_[value].is_requested = true;
  }
  Note& note = notes_[value];
  if (note.is_requested) return true;
  if (!note.is_computed) {
    // After a run, state is no longer what such a node would have seen.
    const auto needs_host = [](const Node& node) { return node.op.traits().needs_host; };
    const Graph part = removed_part(source(module), {&value, 1});
    if (part.nodes.empty() || std::ranges::any_of(part.nodes, needs_host)) return false;
  }
  requested_.push_back(value);
  return note.is_requested = true;
}

std::optional<std::string> Intermediates::obstacle(const Graph& excerpt) const {
  if (!has_run_) return "no run has finished since the inputs took their shapes";
  for (const Node& node : excerpt.nodes) {
    if (!node.op.traits().has_effects) continue;
    return fmt::format("it depends on {}, which may give another answer",
                       excerpt.describe(node.origin));
  }
  for (const ValueId id : excerpt.inputs) {
    if (auto reason = input_obstacle(id)) return reason;
  }
  return std::nullopt;
}

std::optional<std::string> Intermediates::input_obstacle(ValueId value) const {
  const Note& note = notes_[value];
  if (!note.is_input) return std::nullopt;
  const std::string& name = graph().values[value].name;
  if (note.changed_after == runs_) return fmt::format("input '{}' has changed since the run", name);
  if (note.exposed || bindings_.input_memory(value)) {
    return fmt::format("input '{}' is in the caller's hands, and may have changed", name);
  }
  return std::nullopt;
}

void Intermediates::refuse(ValueId value, std::string_view reason) const {
  fail(ErrorKind::invalid_argument,
       "tensor {} has no data, and cannot be computed again: {}; {} {}", value, reason,
       notes_[value].is_requested ? "read it after the next run, which keeps it, or set" : "set",
       executor_.executable().keep_all_tensors_name());
}

std::optional<std::span<const TensorView>> Intermediates::run(Excerpt& excerpt) {
  arguments_.clear();
  for (const ValueId id : excerpt.schedule->graph.inputs) {
    const std::optional<TensorView> in_slot = frame_.in_slot(id);
    arguments_.push_back(in_slot ? *in_slot : held(id).value_or(TensorView{}));
  }
  return executor_.run_without_state(graph().index, excerpt.frame, arguments_);
}

void Intermediates::before_run() {
  has_run_ = has_followed_ = false;
  recomputed_.clear();
  spares_.clear();
  nodes_recomputed_ = 0;
  if (!requested_.empty()) keep_requested();
}

void Intermediates::keep_requested() {
  std::vector<ValueId> kept;
  std::vector<ValueId> removed = removed_;
  for (const ValueId id : requested_) (notes_[id].is_computed ? kept : removed).push_back(id);
  if (removed.size() > removed_.size()) {
    Graph part = removed_part(*source_, removed);
    kept.insert(kept.end(), part.inputs.begin(), part.inputs.end());
    follower_ = nullptr;
    try {
      follower_ = std::make_unique<Excerpt>(executor_, std::move(part));
    } catch (const Error&) {
      // The run does not need these nodes. A read computes them again, and reports the error.
    }
  }
  frame_.keep_values(kept);
  removed_ = std::move(removed);
  requested_.clear();
}

void Intermediates::after_run() {
  try {
    has_followed_ = follower_ && run(*follower_);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) throw;  // Others are for a read to report.
  }
  ++runs_;
  has_run_ = true;
}

size_t Intermediates::memory_bytes() const {
  size_t bytes = follower_ ? follower_->frame.memory_bytes() : 0;
  for (const auto* tensors : {&recomputed_, &spares_}) {
    for (const auto& [id, tensor] : *tensors) bytes += tensor.view().byte_size();
  }
  return bytes;
}

}  // namespace veery
