// Reads the tensors of an entry that its run did not keep. The first read compiles and runs just
// the nodes between that tensor and those at hand, and drops them again. Later runs give the tensor
// a slot, on the program's own compiled runs. If a pass removed it, an excerpt that computes it
// follows each run instead. Once reads have cost as much as a few runs, one excerpt computes all
// the rest, so that reading every tensor takes linear time in any order.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/bindings.h"
#include "runtime/frame.h"

namespace veery {

class Intermediates {
 public:
  Intermediates(Executor& executor, Frame& frame, const Bindings& bindings);

  // As Session::held_tensor, tensor and keep. `module` is what the program was compiled from.
  std::optional<TensorView> held(ValueId value);
  TensorView read(const Module& module, ValueId value);
  bool keep(const Module& module, ValueId value);

  void note_changed(ValueId input) { notes_[input].changed_after = runs_; }
  void note_exposed(ValueId input) { notes_[input].exposed = true; }
  void forget_run() { has_run_ = false; }

  void before_run();
  void after_run();
  size_t memory_bytes() const;

 private:
  struct Note {
    bool is_input = false;
    bool is_output = false;
    bool is_computed = false;   // By a node that the passes left.
    bool is_requested = false;  // Later runs keep it.
    bool exposed = false;
    uint64_t changed_after = 0;  // That many runs.
  };
  struct Excerpt {
    Excerpt(Executor& executor, Graph graph);
    std::unique_ptr<const Schedule> schedule;
    Frame frame;
  };

  const Graph& graph() const { return frame_.schedule().graph; }
  const Graph& source(const Module& module);
  Graph removed_part(const Graph& source, std::span<const ValueId> wanted) const;
  void keep_requested();
  bool is_at_hand(ValueId value);
  void compute_spares();
  std::optional<std::string> input_obstacle(ValueId value) const;
  std::optional<std::string> obstacle(const Graph& excerpt) const;
  std::optional<std::span<const TensorView>> run(Excerpt& excerpt);
  [[noreturn]] void refuse(ValueId value, std::string_view reason) const;

  Executor& executor_;
  Frame& frame_;
  const Bindings& bindings_;
  std::vector<Note> notes_;  // By value.
  uint64_t runs_ = 0;
  bool has_run_ = false;                  // Whether the slots hold the results of one whole run.
  std::unique_ptr<const Graph> source_;   // Before the passes.
  std::map<ValueId, Tensor> recomputed_;  // Since the last run.
  std::map<ValueId, Tensor> spares_;      // Likewise, but not yet asked for.
  size_t nodes_recomputed_ = 0;           // Likewise.
  std::vector<ValueId> requested_;        // Likewise.
  std::vector<ValueId> removed_;          // Requested at any time, and computed by `follower_`.
  std::unique_ptr<Excerpt> follower_;
  bool has_followed_ = false;
  std::vector<TensorView> arguments_;
};

}  // namespace veery
