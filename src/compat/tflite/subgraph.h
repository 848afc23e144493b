// One graph of an interpreter, with LiteRT's order of steps: resize, allocate, invoke. It keeps the
// client's TfLiteTensor structs in step with a session.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "reporter.h"
#include "tensors.h"
#include "veery/session.h"

namespace veery::compat {

class Subgraph {
 public:
  // What it needs of its interpreter, from the first allocation on.
  struct Host {
    std::function<Session&()> open;  // Called once.
    // The outputs' shapes for those of the inputs, if the session alone cannot tell them; or none.
    std::function<std::vector<Shape>(const std::vector<Shape>&)> rehearse;
  };

  Subgraph(const Model& model, const Signature& entry, const Reporter& reporter, Host host);
  Subgraph(const Subgraph&) = delete;

  // These two take any tensor, also one that no subgraph has.
  // Gives a stale tensor the data of the last run, and then does `action`.
  template <class Action>
  static TfLiteStatus with_data(const TfLiteTensor& tensor, const Action& action) {
    Subgraph* owner = owner_of(tensor);
    return (owner != nullptr ? owner->reporter_ : Reporter()).guard([&] {
      if (owner != nullptr && tensor.data_is_stale) owner->refresh(tensor);
      action();
    });
  }
  // An input that a client has written, or from now on can, no longer serves to recompute a run.
  static void note_write(const TfLiteTensor& tensor, bool lasting);

  bool has_tensor(int index) const { return index >= 0 && index < std::ssize(infos_); }
  TfLiteTensor& tensor(int index);
  void resize(int index, const Shape& shape, bool strict);
  void use_memory(int index, const TfLiteCustomAllocation& memory);
  void allocate();
  void invoke();
  const Reporter& reporter() const { return reporter_; }

 private:
  struct Slot {
    explicit Slot(const TensorInfo& info) : tensor(info), info(info) {}
    CTensor tensor;
    const TensorInfo& info;
    int input = -1;                // Its position among the inputs.
    void* session_data = nullptr;  // Of an input: a client may point the tensor elsewhere.
    size_t capacity = 0;           // Of the client's memory, under kTfLiteCustom.
    // A constant; or an output whose address the client has had before the session could give it.
    std::optional<Tensor> held;
  };

  static Subgraph* owner_of(const TfLiteTensor& tensor);
  Slot& slot(int index);
  void refresh(const TfLiteTensor& tensor);
  void forget_data();
  void show_result(Slot& slot, const TensorView& view);
  void show_results(bool computed);

  const Model& model_;
  const Reporter& reporter_;
  const Host host_;
  const int index_;
  const std::vector<TensorInfo> infos_;
  std::map<int, Slot> slots_;  // Made on request.
  std::vector<Slot*> inputs_, outputs_, intermediates_;
  TfLiteDelegate mark_;  // Every tensor's `delegate`, which leads back here.
  Session* session_ = nullptr;
  bool allocated_ = false;
};

}  // namespace veery::compat
