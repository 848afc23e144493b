// Carries out the moves of a stage that only rearranges data.
#pragma once

#include <optional>

#include "backends/cpu/stage_graph.h"

namespace veery::cpu {

// A move that takes each pixel's columns to the same pixel, or fills them from one element.
struct ColumnMove {
  int input = 0;
  int64_t from = 0;
  int64_t to = 0;
  int64_t count = 0;
  bool fills = false;
};

std::optional<ColumnMove> as_column_move(const Move& move, const Plane& input, const Plane& output);
bool moves_only_columns(const StageGraph& graph, const Stage& stage);

std::unique_ptr<Routine> make_copy_routine(const StageGraph& graph, const Stage& stage);

}  // namespace veery::cpu
