// Rules for operations that combine many elements: products, reductions and normalizations.
#include "frontends/nnapi/lowering.h"
#include "ops/compositions.h"
#include "ops/elementwise.h"
#include "ops/ordering.h"
#include "ops/product.h"
#include "ops/random.h"
#include "ops/reduction.h"
#include "ops/sequence.h"
#include "ops/text_features.h"

namespace veery::nnapi {
namespace {

using ops::Reduce;

void fully_connected(Lowering& op) {
  op.emit(
      ops::MatMul{.transpose_b = true, .rows = ops::MatMul::Rows::flatten, .clamp = op.clamp(3)},
      op.inputs(0, 3));
}

void batch_matmul(Lowering& op) { op.emit(ops::MatMul{op.flag(2), op.flag(3)}, op.inputs(0, 2)); }

template <Reduce::Kind kKind>
void reduce(Lowering& op) {
  op.emit_tensor(Reduce{kKind, op.integer(2) > 0}, op.inputs(0, 2));
}

template <bool kLargest>
void arg_extreme(Lowering& op) {
  op.emit_tensor(ops::ArgExtreme{kLargest}, op.inputs(0, 2));
}

template <bool kLog>
void softmax(Lowering& op) {
  op.emit_along(op.integer_or(2, -1), ops::Softmax{op.real(1), kLog});
}

void l2_normalization(Lowering& op) {
  ops::add_l2_normalization(op, op.input(0), op.integer_or(1, -1), op.output());
}

void local_response_normalization(Lowering& op) {
  op.emit_along(op.integer_or(5, -1),
                ops::LocalResponseNorm{op.integer(1), op.real(2), op.real(3), op.real(4)});
}

void multinomial(Lowering& op) { op.emit(ops::Multinomial{{op.module().state_count++}}); }

void lsh_projection(Lowering& op) {
  enum Kind : uint8_t { kBitsAlone = 1, kDense, kSparse };
  const int kind = op.integer(3);
  require(kind >= kBitsAlone && kind <= kSparse, "projection type {} does not exist", kind);
  ValueId items = op.input(1);
  // Their bytes are hashed.
  if (op.operand(1).type == Type::float16_tensor) {
    items = op.compute(ops::Unary{}, {items}, {DType::float16});
  }
  const Lowering::Inputs inputs{op.input(0), items, op.optional_input(2)};
  if (kind != kBitsAlone) return op.emit(ops::LshProjection{kind == kSparse}, inputs);

  const TensorType index{DType::int32};
  const ValueId hashes = op.compute(
      ops::Progression{},
      {op.integers({0}), op.integers({1}), ops::dimensions(op, op.input(0), 0, 1)}, index);
  const ValueId prefixes = op.compute(ops::Binary{ops::Binary::Kind::shift_left},
                                      {hashes, ops::dimensions(op, op.input(0), 1, 2)}, index);
  op.emit(ops::Binary{ops::Binary::Kind::bitwise_xor},
          {op.compute(ops::LshProjection{true}, inputs, index), prefixes});
}

}  // namespace

std::vector<Rule> layer_rules() {
  return {
      {102, "BATCH_MATMUL", "FHIS4: TTbb>T", batch_matmul},
      {9, "FULLY_CONNECTED", "FHQS4: TTDi>T", fully_connected},

      {39, "ARGMAX", "FHIQS: Ti>I", arg_extreme<true>},
      {40, "ARGMIN", "FHIQS: Ti>I", arg_extreme<false>},
      {31, "MEAN", "FHQS4: TIi>T", reduce<Reduce::Kind::mean>},
      {75, "REDUCE_ALL", "B4: TIb>T", reduce<Reduce::Kind::all>},
      {76, "REDUCE_ANY", "B4: TIb>T", reduce<Reduce::Kind::any>},
      {77, "REDUCE_MAX", "FHQS4: TIb>T", reduce<Reduce::Kind::max>},
      {78, "REDUCE_MIN", "FHQS4: TIb>T", reduce<Reduce::Kind::min>},
      {79, "REDUCE_PROD", "FH4: TIb>T", reduce<Reduce::Kind::product>},
      {80, "REDUCE_SUM", "FH4: TIb>T", reduce<Reduce::Kind::sum>},
      {90, "TOPK_V2", "FHIQS: Ti>TI", [](Lowering& op) { op.emit(ops::TopK{}); }},

      {11, "L2_NORMALIZATION", "FHQS4: T|i>T", l2_normalization},
      {13, "LOCAL_RESPONSE_NORMALIZATION", "FH4: Tisss|i>T", local_response_normalization},
      {64, "LOG_SOFTMAX", "FH: Tsi>T", softmax<true>},
      {25, "SOFTMAX", "FHQS4: Ts|i>T", softmax<false>},

      {15, "LSH_PROJECTION", "FH: TFTi>I THTi>I TITi>I TQTi>I", lsh_projection},
      {74, "RANDOM_MULTINOMIAL", "FH: TiI>I", multinomial},
  };
}

}  // namespace veery::nnapi
