// Convolutions and matrix products. Their arithmetic follows the operands' types (numerics.h):
//   float      float32 throughout, or float16.
//   integer    int8 or int32 operands and an int32 output, all without scales.
//   quantized  Integer input, weights and output; an integer bias at the product of their scales.
//   dynamic    Float input, bias and output with quantized weights.
// Weights have one scale, or one per output channel, and may have zero points. Dynamic ones may
// instead have one per block.
#pragma once

#include "graph/op.h"
#include "ops/numerics.h"
#include "ops/window.h"

namespace veery::ops {

// input [N, H, W, C], weights [O, KH, KW, C / groups], optional bias [O] -> [N, H', W', O].
// With several groups, dynamic arithmetic dequantizes the weights and leaves the input as it is.
struct Conv {
  static constexpr std::string_view kName = "conv";
  // A hint. A backend that cannot follow it chooses as it does for `automatic`.
  enum class Method : uint8_t { automatic, gemm, direct, winograd };
  Window window{};
  int groups = 1;
  Clamp clamp{};
  Method method = Method::automatic;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// input [N, H, W, C], weights [O, KH, KW, C], optional bias [O], optional output shape [4].
// The gradient of the convolution that takes the output's shape to the input's. Without a shape,
// the output is input * stride for Padding::same, else the whole reach less the padding.
// Dynamic arithmetic dequantizes the weights and leaves the input as it is.
struct TransposedConv {
  static constexpr std::string_view kName = "transposed_conv";
  static constexpr uint32_t kShapeOperands = 1U << 3;
  Window window{};  // Without dilation.
  Clamp clamp{};

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

// a [..., M, K] times b [..., K, N], plus an optional bias [N]. Leading dimensions broadcast.
struct MatMul {
  static constexpr std::string_view kName = "matmul";
  // With a two-dimensional b, `a` may instead be any tensor, read as rows of K elements.
  enum class Rows : uint8_t {
    batched,
    flatten,    // The output is [rows, N].
    keep_dims,  // a ends in K; the output has its shape but ends in N.
  };
  bool transpose_a = false;  // Only with Rows::batched.
  bool transpose_b = false;
  Rows rows = Rows::batched;
  Clamp clamp{};

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
