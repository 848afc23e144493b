// Rules for operations that work element by element.
#include "frontends/nnapi/lowering.h"
#include "ops/elementwise.h"

namespace veery::nnapi {
namespace {

using ops::Binary;
using ops::Unary;
using U = Unary::Kind;
using B = Binary::Kind;

template <U kKind>
void unary(Lowering& op) {
  op.emit_elementwise(Unary{kKind}, {op.input(0)});
}

template <B kKind>
void binary(Lowering& op) {
  op.emit_elementwise(Binary{kKind}, op.inputs(0, 2));
}

void bounded(Lowering& op, ops::Clamp clamp) {
  op.emit_elementwise(Unary{.clamp = clamp}, {op.input(0)});
}

bool is_whole(const Lowering& op) { return op.operand(0).type == Type::int32_tensor; }

template <B kKind>
void arithmetic(Lowering& op) {
  require(!is_whole(op) || op.clamp(2) == ops::Clamp{}, "integers take no fused activation");
  op.emit_elementwise(Binary{kKind, op.clamp(2)}, op.inputs(0, 2));
}

// An integer divided by zero must not fail, and is zero on Android.
void divide(Lowering& op) {
  if (!is_whole(op)) return arithmetic<B::div>(op);
  const ValueId divisor = op.input(1);
  const TensorType type = op.type(divisor);
  const ValueId zero = op.zero_like(divisor);
  const ValueId undefined = op.compute(Binary{B::equal}, {divisor, zero}, {DType::boolean});
  const ValueId safe =
      op.compute(ops::Select{}, {undefined, op.stored_scalar(divisor, 1), divisor}, type);
  const ValueId quotient = op.compute(Binary{B::floor_div, op.clamp(2)}, {op.input(0), safe}, type);
  op.emit(ops::Select{}, {undefined, zero, quotient});
}

void elu(Lowering& op) {
  const float alpha = op.real(1);
  if (alpha == 1) return unary<U::elu>(op);
  op.emit(Unary{U::leaky_relu, alpha},
          {op.compute(Unary{U::elu}, {op.input(0)}, op.type(op.output()))});
}

void cast(Lowering& op) {
  ValueId value = op.input(0);
  const Type to = op.result().type;
  if (to != op.operand(0).type && to == Type::float16_tensor) {
    value = op.compute(ops::Cast{}, {value}, {DType::float16});
  } else if (to != op.operand(0).type && to == Type::uint8_tensor) {
    value = op.compute(Unary{.clamp = {0, UINT8_MAX}}, {value}, op.type(value));
  }
  op.emit(ops::Cast{}, {value});
}

void select(Lowering& op) {
  op.emit(ops::Select{}, {op.input(0), op.converted(op.input(1), op.output()),
                          op.converted(op.input(2), op.output())});
}

}  // namespace

std::vector<Rule> elementwise_rules() {
  constexpr std::string_view kReal = "FH: T>T";
  constexpr std::string_view kActivation = "FHQS4: T>T";
  constexpr std::string_view kArithmetic = "FHIQS4: TTi>T";
  constexpr std::string_view kComparison = "BFHIQS: TT>B";
  return {
      {38, "ABS", "FHI: T>T", unary<U::abs>},
      {6, "DEQUANTIZE", "QSYC4: T>F T>H", unary<U::identity>},
      {98, "ELU", "FH: Ts>T", elu},
      {49, "EXP", kReal, unary<U::exp>},
      {8, "FLOOR", "FH4: T>T", unary<U::floor>},
      {99, "HARD_SWISH", "FHQS: T>T", unary<U::hard_swish>},
      {60, "LOG", kReal, unary<U::log>},
      {62, "LOGICAL_NOT", "B>B", unary<U::logical_not>},
      {14, "LOGISTIC", kActivation, unary<U::logistic>},
      {67, "NEG", "FHI: T>T", unary<U::neg>},
      {72, "QUANTIZE", "FH: T>Q T>S", unary<U::identity>},
      {19, "RELU", kActivation, [](Lowering& op) { bounded(op, {.low = 0}); }},
      {20, "RELU1", kActivation, [](Lowering& op) { bounded(op, {.low = -1, .high = 1}); }},
      {21, "RELU6", kActivation, [](Lowering& op) { bounded(op, {.low = 0, .high = 6}); }},
      {83, "RSQRT", "FHQS: T>T", unary<U::rsqrt>},
      {85, "SIN", kReal, unary<U::sin>},
      {88, "SQRT", kReal, unary<U::sqrt>},
      {28, "TANH", kActivation, unary<U::tanh>},

      {0, "ADD", kArithmetic, arithmetic<B::add>},
      {30, "DIV", "FHI4: TTi>T", divide},
      {48, "EQUAL", kComparison, binary<B::equal>},
      {53, "GREATER", kComparison, binary<B::greater>},
      {54, "GREATER_EQUAL", kComparison, binary<B::greater_equal>},
      {58, "LESS", kComparison, binary<B::less>},
      {59, "LESS_EQUAL", kComparison, binary<B::less_equal>},
      {61, "LOGICAL_AND", "BB>B", binary<B::logical_and>},
      {63, "LOGICAL_OR", "BB>B", binary<B::logical_or>},
      {65, "MAXIMUM", "FHIQS: TT>T", binary<B::max>},
      {66, "MINIMUM", "FHIQS: TT>T", binary<B::min>},
      {18, "MUL", kArithmetic, arithmetic<B::mul>},
      {68, "NOT_EQUAL", kComparison, binary<B::not_equal>},
      {70, "POW", "FH: TT>T", binary<B::pow>},
      {71, "PRELU", "FHQS: TT>T", binary<B::prelu>},
      {36, "SUB", kArithmetic, arithmetic<B::sub>},

      {45, "CAST", "FHIQ: T>F T>H T>I T>Q ABSWY: T>T", cast},
      {84, "SELECT", "FHIQS: BTT>T", select},
  };
}

}  // namespace veery::nnapi
