// The features that early on-device text models compute.
#pragma once

#include "graph/op.h"

namespace veery::ops {

// strings -> the n-grams of the first one's words, each joined by spaces. An n-gram comes after
// those that extend it, and a text with fewer than `words` has none.
struct SkipGram {
  static constexpr std::string_view kName = "skip_gram";
  int words = 1;
  int most_skipped = 0;  // Between two of its words.
  bool shorter_too = false;

  void check(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

// float32 seeds [hashes, bits], items [N, ...], optional float32 weights [N] -> int32. A bit is set
// if the weighted sum of the signed fingerprints of its seed and each item is positive.
struct LshProjection {
  static constexpr std::string_view kName = "lsh_projection";
  bool sparse = false;  // Gives each hash's index followed by its bits, not each bit on its own.

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
