// Layers that keep state from one time step, and one run, to the next.
//
// Each is one formula on real values, for all types. Matrices are float32, or int8 without zero
// points; a row that meets an int8 matrix is quantized first, so that their sum is exact. Vectors
// are float32. Integer layers take and give int8, and round and saturate what they keep.
#pragma once

#include <array>
#include <optional>

#include "ops/numerics.h"
#include "ops/state.h"

namespace veery::ops {

// How a row becomes uint8 before it meets an int8 matrix.
struct RowQuantizer {
  std::optional<DynamicQuantization> fixed{};  // Otherwise each row's own range decides.
  bool symmetric = false;

  // That of an int8 type.
  static RowQuantizer of(const TensorType& type) {
    return {DynamicQuantization{type.scale(), type.zero_point() + 128}};
  }
  // Itself, unless the rows are int8 already.
  RowQuantizer for_rows_of(const TensorType& type) const {
    return type.dtype == DType::int8 ? of(type) : *this;
  }
  DynamicQuantization choose(float lowest, float highest) const;
};

struct Activation {
  bool tanh = false;  // Otherwise it clamps,
  Clamp clamp{};
  bool logistic = false;  // or is this. Not for Svdf.
};

// What layers over a sequence share. The input is [time, batch, K], [batch, time, K], or [batch, K]
// for one step, and the output is laid out alike.
struct Recurrence {
  enum Operand : uint8_t {
    kInput,
    kInputWeights,   // [sums, K]
    kOutputWeights,  // [sums, outputs], for the last step's output; or [sums], a diagonal per gate.
    kBias,           // [sums]
    kSecondInput,    // Optional, with its weights.
    kSecondWeights,
    kOperandCount,
  };
  bool time_major = false;
  bool backward = false;
  Activation activation{};
  RowQuantizer quantizer{};  // Of the last step's output, and of float inputs.
  State output_state{};      // [batch, outputs]

  // The rows of the input and the output, in running order.
  struct Steps {
    int64_t count;
    int64_t batch;
    int64_t first;
    int64_t step_stride;
    int64_t batch_stride;

    int64_t row(int64_t step, int64_t member) const {
      return first + step * step_stride + member * batch_stride;
    }
  };
  Steps steps(const Shape& input) const;
};

// output = activation(sums).
struct Rnn : Recurrence {
  static constexpr std::string_view kName = "rnn";
  static constexpr bool kHasEffects = true;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

// The sums are those of the gates, one after another.
struct Lstm : Recurrence {
  static constexpr std::string_view kName = "lstm";
  static constexpr bool kHasEffects = true;
  enum Gate : uint8_t { kCellGate, kForgetGate, kOutputGate, kInputGate, kGateCount };
  enum MoreOperands : uint8_t {  // All optional.
    kPeepholes = kOperandCount,  // For the gates after kCellGate.
    kNormWeights,                // Normalizes each gate's sums, before the bias is added.
    kProjection,                 // [outputs, cells]
    kProjectionBias,
  };
  static constexpr float kNormEpsilon = 1e-8F;

  bool coupled = false;  // The input gate has no sums: it is one less the forget gate.
  Clamp cell_clamp{};
  Clamp projection_clamp{};
  State cell_state{};  // [batch, cells]

  // For an integer layer, whose `quantizer` is fixed and gives the stored output too.
  std::array<Clamp, kGateCount> sum_clamps{};  // Applied as each product is added.
  Clamp normalized_clamp{};
  float cell_step = 0;              // The cell is rounded to multiples of this.
  RowQuantizer hidden_quantizer{};  // Of the output before any projection.

  int gates() const { return coupled ? kInputGate : kGateCount; }

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

// input [batch, K], feature weights [filters, K], time weights [filters, memory] as float32,
// optional bias [units] -> [batch, units]. Each filter weighs its last `memory` features, oldest
// first, and a unit adds up `rank` consecutive filters. All sums are float32, in order, without
// FMA.
struct Svdf {
  static constexpr std::string_view kName = "svdf";
  static constexpr bool kHasEffects = true;
  int rank = 1;
  Activation activation{};
  RowQuantizer quantizer{};
  State state{};           // Held as [batch, memory, filters].
  float feature_step = 0;  // If not zero, features are rounded to int16 multiples of it.
  float sum_step = 0;      // If not zero, a unit's total wraps around as an int32 count of it does.

  void wrap(std::span<float> totals) const;
  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

}  // namespace veery::ops
