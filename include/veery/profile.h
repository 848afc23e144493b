// What ran where, and for how long.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace veery {

struct StepProfile {
  std::string backend;
  std::string kernel;
  std::vector<std::string> operators;  // Those it computes: "CONV_2D (operator 3)".
  int64_t multiply_adds = 0;           // Of convolutions and matrix products.
  double seconds = 0;                  // Without the subgraphs that it calls.
};

}  // namespace veery
