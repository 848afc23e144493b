// How the command line and the reports name a model's operators.
#pragma once

#include "veery/program.h"

namespace veery::cli {

// Each is OPERATOR=BACKEND. A later one for an operator replaces an earlier one.
std::vector<Hint> parse_hints(const Model& model, std::span<const std::string> texts);

// As --hint takes it: "7", or "1:7" in subgraph 1.
std::string operator_number(int subgraph, int index);
// "3-7, 9", from ascending numbers.
std::string operator_ranges(int subgraph, std::span<const int> indices);

}  // namespace veery::cli
