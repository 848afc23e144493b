// Random numbers from counter-based generators: for a seed, the same as TensorFlow's and LiteRT's.
#pragma once

#include "graph/op.h"

namespace veery::ops {

// A Philox stream that goes on from run to run, and starts again when the session is reset.
struct RandomSource {
  int slot = 0;       // Of Host::state.
  uint64_t seed = 0;  // If both are zero, each session draws its own.
  uint64_t second_seed = 0;
};

// shape -> float32 numbers, uniform in [0, 1) or standard normal.
struct RandomFloats {
  static constexpr std::string_view kName = "random_floats";
  static constexpr uint32_t kShapeOperands = 1U << 0;
  RandomSource source{};
  bool normal = false;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

// float32 logits [batch, classes], a count -> classes [batch, count]. One whose logit is not finite
// is never drawn. Optional seeds [2] replace the source's, and start its stream again in each run.
struct Multinomial {
  static constexpr std::string_view kName = "multinomial";
  static constexpr uint32_t kShapeOperands = 1U << 1;
  RandomSource source{};

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

// uint64 [key, counter], for Philox with an optional upper half of the counter -> the next such
// state, and 32-bit or 64-bit integers of `shape`.
struct RandomBits {
  static constexpr std::string_view kName = "random_bits";
  bool threefry = false;  // Otherwise Philox.
  Shape shape{};

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
