#include "ops/fixed_point.h"

#include <array>
#include <cmath>
#include <mutex>
#include <vector>

#include "graph/fail.h"

namespace veery::ops {
namespace {

constexpr int kOne = 1 << 15;
constexpr int kMagnitudes = 1 << 15;
constexpr int kReciprocalOne = 1 << 13;

int fixed(double real, int one = kOne) { return static_cast<int>(std::lround(real * one)); }
int times(int value, int fraction) { return (value * fraction + kOne / 2) >> 15; }

// Element n is exp(-(n + 1) / 2^fraction_bits).
std::vector<int16_t> decays(int fraction_bits) {
  std::vector<int16_t> table(kMagnitudes);
  // The first quarter is a Taylor series around its middle.
  const int quarter = 1 << (fraction_bits - 2);
  const int middle = fixed(std::exp(-0.125));
  const int third = fixed(1.0 / 3);
  for (int n = 0; n < quarter; ++n) {
    const int x = kOne / 8 - ((n + 1) << (15 - fraction_bits));
    const int square = times(x, x);
    const auto higher =
        static_cast<int>(times(square, x) + rounding_shift(times(square, square), 2));
    const auto series = static_cast<int>(x + rounding_shift(times(higher, third) + square, 1));
    table[n] = static_cast<int16_t>(saturate_int16(middle + times(middle, series)));
  }
  // Each higher bit is one more factor, and the highest comes last.
  for (int bit = quarter; bit < kMagnitudes; bit *= 2) {
    const int factor = fixed(std::exp(-std::ldexp(bit, -fraction_bits)));
    for (int n = 0; n < bit; ++n) table[bit + n] = static_cast<int16_t>(times(table[n], factor));
  }
  return table;
}

// Element n is 1 / (0.5 + n / kOne) in units of kReciprocalOne, by three of Newton's steps.
std::vector<int16_t> reciprocals() {
  const int intercept = fixed(48.0 / 17, kReciprocalOne);
  const int slope = fixed(-32.0 / 17, kReciprocalOne);
  std::vector<int16_t> table(kOne / 2);
  for (int n = 0; n < kOne / 2; ++n) {
    const int divisor = kOne / 2 + n;
    int x = intercept + times(slope, divisor);
    for (int step = 0; step < 3; ++step) x += 4 * times(x, kReciprocalOne - times(x, divisor));
    table[n] = static_cast<int16_t>(x);
  }
  return table;
}

// A function of 2 / (1 + exp(-|x|)), whose values at x and -x add up to `pair_sum`.
std::vector<int16_t> tabulate(int fraction_bits, int factor, int offset, int pair_sum) {
  static const std::vector<int16_t> kReciprocals = reciprocals();
  const std::vector<int16_t> decay = decays(fraction_bits);
  std::vector<int16_t> table(2 * kMagnitudes + 1);
  table[kMagnitudes] = static_cast<int16_t>((pair_sum + 1) / 2);
  for (int n = 0; n < kMagnitudes; ++n) {
    const int value = saturate_int16(factor * kReciprocals[decay[n] / 2] + offset);
    table[kMagnitudes + n + 1] = static_cast<int16_t>(value);
    table[kMagnitudes - n - 1] = static_cast<int16_t>(pair_sum - value);
  }
  return table;
}

}  // namespace

FixedMultiplier::FixedMultiplier(float factor) {
  require_supported(factor >= 0 && factor < 0x1p30F,
                    "its scales give a factor of {}, which fixed point cannot hold", factor);
  int exponent = 0;
  const float fraction = std::frexp(factor, &exponent);
  if (exponent < -31) return;
  fraction_ = static_cast<int32_t>(std::ldexp(fraction, 31));
  left_ = std::max(exponent, 0);
  right_ = std::max(-exponent, 0);
}

const int16_t* logistic_table() {
  static const std::vector<int16_t> kTable = tabulate(kLogisticFractionBits, 2, 0, kOne - 1);
  return &kTable[kMagnitudes];
}

const int16_t* tanh_table(int fraction_bits) {
  static std::array<std::once_flag, kMostTanhFractionBits + 1> built;
  static std::array<std::vector<int16_t>, kMostTanhFractionBits + 1> tables;
  // tanh(x) = 2 / (1 + exp(-2x)) - 1, and one fraction bit fewer doubles x.
  std::call_once(built.at(fraction_bits),
                 [&] { tables[fraction_bits] = tabulate(fraction_bits - 1, 4, -kOne, 0); });
  return &tables[fraction_bits][kMagnitudes];
}

}  // namespace veery::ops
