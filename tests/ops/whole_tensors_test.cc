// The loops over whole tensors, against the plain definitions that they stand for.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "ops/elements.h"
#include "ops/greedy.h"

namespace veery::ops {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

TEST(RealValues, AreThoseOfSingleElements) {
  std::vector<float> reals{kInfinity, -kInfinity, std::nanf(""), 3e38F, -3e38F, 1e7F, -1e7F, -3e6F};
  for (int i = -700; i < 700; ++i) reals.push_back(static_cast<float>(i) / 8);  // With ties.
  reals.push_back(kInfinity);
  for (const DType dtype : {DType::int8, DType::uint8, DType::int16, DType::uint16}) {
    for (const float scale : {0.25F, 0.0013F}) {
      const Tensor whole({dtype, {{scale}, {101}}}, {std::ssize(reals)});
      const Tensor single(whole.view());
      assign_real_values(whole.view(), reals);
      const std::vector<float> read = real_values(whole.view());
      const Elements elements(single.view());
      for (int64_t i = 0; i < std::ssize(reals); ++i) {
        elements.set_real(i, reals[i]);
        ASSERT_EQ(Elements(whole.view()).integer(i), elements.integer(i)) << reals[i];
        ASSERT_EQ(read[i], elements.real(i));
      }
    }
  }
}

TEST(ByScore, IsAStableSort) {
  std::mt19937 random(1);
  for (const int count : {1, 2, 3, 40, 5000}) {
    for (const int levels : {0, 3, 1 << 20}) {
      std::vector<float> scores(count);
      std::uniform_int_distribution draw(-levels, levels);
      for (float& score : scores) score = static_cast<float>(draw(random));
      if (count > 3) std::ranges::copy(std::array{kInfinity, std::nanf(""), -0.0F}, scores.begin());
      std::vector<int64_t> expected(count);
      std::iota(expected.begin(), expected.end(), 0);
      std::erase_if(expected, [&](int64_t i) { return !(scores[i] > -2); });
      std::ranges::stable_sort(expected, std::greater{}, [&](int64_t i) { return scores[i]; });
      ByScore order;
      order.add_above(-2, scores.data(), 1, count, 0);
      std::vector<int64_t> taken;
      while (!order.empty()) taken.push_back(order.take());
      EXPECT_EQ(taken, expected);
    }
  }
}

}  // namespace
}  // namespace veery::ops
