// What the tests that compare a backend with the reference share.
#pragma once

#include <functional>
#include <optional>

#include "support/random_graph.h"

namespace veery::testing {

struct Tolerance {
  float relative = 2e-5F;               // For floats, of the output's largest magnitude.
  int steps = 0;                        // For integers.
  std::optional<double> relative_l2{};  // Of the whole output.
};

// The L2 distance over the L2 size, where `exact` is finite.
double relative_distance(std::span<const float> values, std::span<const float> exact);

void expect_close(const TensorView& actual, const TensorView& expected, Tolerance tolerance);

// Calls `build` on graphs of consecutive seeds, and then `check`. A draw that the primitives reject
// is dropped; most must be valid. VEERY_TEST_ROUNDS multiplies `rounds`.
void for_each_draw(std::initializer_list<Numerics> numerics, int rounds,
                   const std::function<void(RandomGraph&)>& build,
                   const std::function<void(const RandomGraph&)>& check);

}  // namespace veery::testing
