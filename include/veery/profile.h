// What ran where, and for how long.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace veery {

// How a step hands a tensor from one backend to another, or to or from the caller.
enum class Transfer { none, import, copy };

struct StepProfile {
  std::string backend;
  std::string kernel;
  std::vector<std::string> operators;  // Those it computes: "CONV_2D (operator 3)".
  int64_t multiply_adds = 0;           // Of convolutions and matrix products.
  double seconds = 0;                  // Without the subgraphs that it calls.
  Transfer transfer = Transfer::none;
  int subgraph = 0;
  std::vector<int> operator_indices{};  // Of `operators`, in that subgraph.
  size_t live_bytes = 0;  // Of the session's memory for intermediate tensors, in use during it.
};

}  // namespace veery
