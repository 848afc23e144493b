// LiteRT's fixed-point arithmetic, bit for bit. A layer that feeds its output back needs it: there,
// a value that rounds the other way moves every later one.
#pragma once

#include <algorithm>
#include <cstdint>

namespace veery::ops {

inline int32_t saturate_int16(int64_t value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value, INT16_MIN, INT16_MAX));
}

// value / 2^bits, with ties away from zero.
inline int64_t rounding_shift(int64_t value, int bits) {
  const int64_t half = (int64_t{1} << bits) >> 1;
  return (value + half - static_cast<int64_t>(value < 0 && bits > 0)) >> bits;
}

// A factor as a 31-bit fraction and a power of two. It rounds after each.
class FixedMultiplier {
 public:
  FixedMultiplier() = default;
  // Throws `unsupported` unless `factor` is from 0 to below 2^30.
  explicit FixedMultiplier(float factor);

  int64_t operator()(int32_t value) const {
    const int64_t raised = static_cast<int32_t>(static_cast<uint32_t>(value) << left_);
    return rounding_shift((raised * fraction_ + (1 << 30)) >> 31, right_);
  }

 private:
  int32_t fraction_ = 0;
  int left_ = 0;
  int right_ = 0;
};

// These give tables that any int16 indexes, negative or not. Results have 15 fraction bits. Each
// table is built on first use, and lasts as long as the process.
constexpr int kLogisticFractionBits = 12;  // Of the index.
const int16_t* logistic_table();

constexpr int kFewestTanhFractionBits = 9;
constexpr int kMostTanhFractionBits = 15;
const int16_t* tanh_table(int fraction_bits);

}  // namespace veery::ops
