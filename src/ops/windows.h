// StableHLO's general gather, scatter and windowed reduction, in any rank. They work on stored
// values.
#pragma once

#include <vector>

#include "graph/op.h"
#include "ops/combiner.h"

namespace veery::ops {

// How indices lay windows over an operand. A second tensor holds the windows side by side: some of
// its axes run within a window, and the others follow those of the indices.
struct WindowLayout {
  std::vector<int64_t> window_axes{};     // Of the second tensor, rising.
  std::vector<int64_t> collapsed_axes{};  // Of the operand, rising: a window has none of these.
  std::vector<int64_t> start_axes{};      // Of the operand, for each entry of an index vector.
  // Of the indices. If it is their rank, each is a vector of one entry.
  int64_t vector_axis = 0;
};

// operand, indices -> the windows, each moved to fit the operand.
struct GatherWindows {
  static constexpr std::string_view kName = "gather_windows";
  WindowLayout layout{};
  Shape window{};  // Along every axis of the operand.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// operand, indices, windows -> the operand with the windows merged in. Elements that fall outside
// it are dropped.
struct ScatterWindows {
  static constexpr std::string_view kName = "scatter_windows";
  WindowLayout layout{};
  Combiner combiner = Combiner::replace;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// input, a scalar to start from, and the window's sizes, strides and dilations, each [rank].
struct ReduceWindow {
  static constexpr std::string_view kName = "reduce_window";
  static constexpr uint32_t kShapeOperands = 0b11100;
  Combiner combiner = Combiner::sum;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
