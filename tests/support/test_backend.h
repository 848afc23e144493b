// A backend whose abilities and faults a test chooses, and helpers for tests of sessions.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "veery/error.h"
#include "veery/graph_builder.h"
#include "veery/session.h"

namespace veery::testing {

struct TestBackend {
  std::string name = "mock";
  bool takes_sub = false;  // It always takes add.
  bool has_own_memory = false;
  bool needs_padding = false;
  // These may throw. The first gets the number of nodes.
  std::function<void(size_t)> on_compile = [](size_t) {};
  std::function<void()> on_step = [] {};
};

Program program_with(const Model& model, const std::vector<TestBackend>& backends,
                     const Options& options = {});

using Floats = std::vector<float>;
inline const TensorType kReal{DType::float32};

// Sets the first inputs, runs, and gives the first output.
Floats run(Session& session, const std::vector<Floats>& inputs);
// The index of the first output of an operator of the main graph.
int result_of(const Model& model, int operator_index);
std::vector<std::string> backends_of(const Program& program);
// The kernels of the profile's imports and copies.
std::vector<std::string> transfers(Session& session);

inline auto fails(ErrorKind kind, const std::string& text) {
  return ::testing::Throws<Error>(
      ::testing::AllOf(::testing::Property(&Error::kind, kind),
                       ::testing::Property(&Error::what, ::testing::HasSubstr(text))));
}

}  // namespace veery::testing
