#include "support/comparison.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <cstring>

#include "graph/fail.h"

namespace veery::testing {

double relative_distance(std::span<const float> values, std::span<const float> exact) {
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    if (!std::isfinite(exact[i])) continue;
    error += std::pow(values[i] - exact[i], 2);
    size += std::pow(exact[i], 2);
  }
  return std::sqrt(error / size);
}

void expect_close(const TensorView& actual, const TensorView& expected, Tolerance tolerance) {
  ASSERT_EQ(to_string(actual.shape), to_string(expected.shape));
  if (std::memcmp(actual.data, expected.data, expected.byte_size()) == 0) return;
  const std::vector<float> got = real_values(actual);
  const std::vector<float> wanted = real_values(expected);
  float largest = 0.5F;  // Sums that cancel keep the error of their terms.
  for (const float value : wanted)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  const float allowed = expected.dtype() == DType::float32
                            ? tolerance.relative * largest
                            : (static_cast<float>(tolerance.steps) + 0.5F) * expected.type->scale();
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (got[i] == wanted[i] || std::abs(got[i] - wanted[i]) <= allowed ||
        (std::isnan(got[i]) && std::isnan(wanted[i])))
      continue;
    FAIL() << "element " << i << " of " << to_string(expected.shape) << " is " << got[i] << ", not "
           << wanted[i];
  }
  if (tolerance.relative_l2) {
    EXPECT_LE(relative_distance(got, wanted), *tolerance.relative_l2);
  }
}

void for_each_draw(std::initializer_list<Numerics> numerics, int rounds,
                   const std::function<void(RandomGraph&)>& build,
                   const std::function<void(const RandomGraph&)>& check) {
  const char* factor = std::getenv("VEERY_TEST_ROUNDS");  // NOLINT(concurrency-mt-unsafe)
  if (factor != nullptr) rounds = std::max(8, static_cast<int>(rounds * std::stod(factor)));
  int valid = 0;
  for (const Numerics kind : numerics) {
    for (int seed = 0; seed < rounds && !::testing::Test::HasFailure(); ++seed) {
      SCOPED_TRACE(fmt::format("seed {}, numerics {}", seed, static_cast<int>(kind)));
      RandomGraph graph(seed * 8 + static_cast<int>(kind), kind);
      try {
        build(graph);
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), ErrorKind::invalid_model) << error.what();
        continue;
      }
      ++valid;
      check(graph);
    }
  }
  if (!::testing::Test::HasFailure()) {
    EXPECT_GT(2 * valid, rounds * std::ssize(numerics));
  }
}

}  // namespace veery::testing
