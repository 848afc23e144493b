// How much a model may ask for. Past a limit, the call ends with ErrorKind::limit.
#pragma once

#include <cstdint>
#include <optional>

namespace veery {

// One that is not set comes from the environment (VEERY_MAX_MEMORY and so on), or else has the
// default that docs/reliability.md gives.
struct Limits {
  // Bytes of constants, packed weights, tensors and state, in the program and any one session.
  std::optional<uint64_t> max_memory{};
  // The work of one run, in about the time of one multiply-add in a vector kernel.
  std::optional<uint64_t> max_operations{};
  std::optional<uint64_t> max_loop_rounds{};  // Of all the WHILE loops in one run together.
  std::optional<uint64_t> max_subgraph_depth{};
};

}  // namespace veery
