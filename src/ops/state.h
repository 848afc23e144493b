// What recurrent primitives carry from one run to the next. It is held as real values whatever the
// tensor's type, so a new or reset session starts from zeros.
#pragma once

#include <span>

#include "graph/op.h"

namespace veery::ops {

struct State {
  int slot = 0;  // Of Host::state.
  // Each block of the tensor with this many rows and columns is held transposed.
  int64_t rows = 1;
  int64_t columns = 1;

  // Followed by Buffer::kSlack readable bytes. Asking for another count starts again from zeros.
  std::span<float> values(Host& host, int64_t count) const;
};

// -> the state as a tensor of `shape`, whose first dimension follows the state's size.
struct ReadState {
  static constexpr std::string_view kName = "read_state";
  State state{};
  Shape shape{};

  void check(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

// The state's new value.
struct WriteState {
  static constexpr std::string_view kName = "write_state";
  static constexpr bool kHasEffects = true;
  State state{};

  void check(const Operands& operands) const;
  void infer(const Operands& /*operands*/) const {}
  void evaluate(const Operands& operands, Host& host) const;
};

}  // namespace veery::ops
