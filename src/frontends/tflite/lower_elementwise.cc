// Rules for operators that work element by element.
#include "frontends/tflite/lowering.h"
#include "ops/elementwise.h"
#include "ops/spectral.h"

namespace veery::tflite {
namespace {

using ops::Binary;
using ops::ComplexPart;
using ops::Unary;
using U = Unary::Kind;
using B = Binary::Kind;

template <U kKind>
void unary(Lowering& op) {
  op.emit(Unary{kKind});
}

template <B kKind>
void binary(Lowering& op) {
  op.emit(Binary{kKind});
}

template <B kKind, class Options>
void arithmetic(Lowering& op) {
  op.emit(Binary{kKind}, op.inputs(), op.options<Options>().fused_activation_function());
}

template <ComplexPart::Kind kKind>
void complex_part(Lowering& op) {
  op.emit(ComplexPart{kKind});
}

void gelu(Lowering& op) {
  op.emit(Unary{op.options<schema::GeluOptions>().approximate() ? U::gelu_tanh : U::gelu});
}

void leaky_relu(Lowering& op) {
  op.emit(Unary{U::leaky_relu, op.options<schema::LeakyReluOptions>().alpha()});
}

void add_n(Lowering& op) {
  const size_t last = std::max<size_t>(op.inputs().size(), 2) - 1;
  ValueId sum = op.input(0);
  for (size_t i = 1; i < last; ++i) {
    sum = op.compute(Binary{B::add}, {sum, op.input(i)}, op.type(op.output()));
  }
  op.emit(Binary{B::add}, {sum, op.input(last)});
}

template <bool kByRows>
void select(Lowering& op) {
  op.emit(ops::Select{kByRows}, {op.input(0), op.relabelled(op.input(1), op.output()),
                                 op.relabelled(op.input(2), op.output())});
}

}  // namespace

std::vector<Rule> elementwise_rules() {
  using enum schema::BuiltinOperator;
  return {
      {ABS, unary<U::abs>},
      {CEIL, unary<U::ceil>},
      {COS, unary<U::cos>},
      {DENSIFY, [](Lowering& op) { op.emit_moved(ops::Cast{}); }},  // Constants are read as dense.
      {DEQUANTIZE, unary<U::identity>},
      {ELU, unary<U::elu>},
      {EXP, unary<U::exp>},
      {FLOOR, unary<U::floor>},
      {GELU, gelu},
      {HARD_SWISH, unary<U::hard_swish>},
      {LEAKY_RELU, leaky_relu},
      {LOG, unary<U::log>},
      {LOGICAL_NOT, unary<U::logical_not>},
      {LOGISTIC, unary<U::logistic>},
      {NEG, unary<U::neg>},
      {QUANTIZE, unary<U::identity>},
      {RELU, [](Lowering& op) { op.emit(Unary{.clamp = {.low = 0}}); }},
      {RELU6,
       [](Lowering& op) {
         op.emit(Unary{.clamp = {0, 6}});
       }},
      {RELU_0_TO_1,
       [](Lowering& op) {
         op.emit(Unary{.clamp = {0, 1}});
       }},
      {RELU_N1_TO_1,
       [](Lowering& op) {
         op.emit(Unary{.clamp = {-1, 1}});
       }},
      {ROUND, unary<U::round>},
      {RSQRT, unary<U::rsqrt>},
      {SIGN, unary<U::sign>},
      {SIN, unary<U::sin>},
      {SQRT, unary<U::sqrt>},
      {SQUARE, unary<U::square>},
      {TANH, unary<U::tanh>},

      {ADD, arithmetic<B::add, schema::AddOptions>},
      {ADD_N, add_n},
      {ATAN2, binary<B::atan2>},
      {BITWISE_XOR, binary<B::bitwise_xor>},
      {DIV, arithmetic<B::div, schema::DivOptions>},
      {EQUAL, binary<B::equal>},
      {FLOOR_DIV, binary<B::floor_div>},
      {FLOOR_MOD, binary<B::floor_mod>},
      {GREATER, binary<B::greater>},
      {GREATER_EQUAL, binary<B::greater_equal>},
      {LESS, binary<B::less>},
      {LESS_EQUAL, binary<B::less_equal>},
      {LOGICAL_AND, binary<B::logical_and>},
      {LOGICAL_OR, binary<B::logical_or>},
      {MAXIMUM, binary<B::max>},
      {MINIMUM, binary<B::min>},
      {MUL, arithmetic<B::mul, schema::MulOptions>},
      {NOT_EQUAL, binary<B::not_equal>},
      {POW, binary<B::pow>},
      {PRELU, binary<B::prelu>},
      {RIGHT_SHIFT, binary<B::shift_right>},
      {SQUARED_DIFFERENCE, binary<B::squared_difference>},
      {SUB, arithmetic<B::sub, schema::SubOptions>},

      {CAST, [](Lowering& op) { op.emit(ops::Cast{}); }},
      {COMPLEX_ABS, complex_part<ComplexPart::Kind::magnitude>},
      {IMAG, complex_part<ComplexPart::Kind::imaginary>},
      {REAL, complex_part<ComplexPart::Kind::real>},
      {SELECT, select<true>},
      {SELECT_V2, select<false>},
  };
}

}  // namespace veery::tflite
