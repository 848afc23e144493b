#include "ops/elementwise.h"

#include <cmath>
#include <complex>
#include <functional>
#include <numbers>

#include "graph/checkpoint.h"
#include "ops/broadcast.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/elementwise_loops.h"

namespace veery::ops {
namespace {

double apply(const Unary& op, double x) {
  using enum Unary::Kind;
  switch (op.kind) {
    case identity:
      return x;
    case abs:
      return std::abs(x);
    case neg:
      return -x;
    case square:
      return x * x;
    case sqrt:
      return std::sqrt(x);
    case rsqrt:
      return 1 / std::sqrt(x);
    case exp:
      return std::exp(x);
    case log:
      return std::log(x);
    case sin:
      return std::sin(x);
    case cos:
      return std::cos(x);
    case tanh:
      return std::tanh(x);
    case logistic:
      return 1 / (1 + std::exp(-x));
    case hard_swish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case gelu:
      return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case gelu_tanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case elu:
      return x < 0 ? std::expm1(x) : x;
    case leaky_relu:
      return x < 0 ? x * op.alpha : x;
    case floor:
      return std::floor(x);
    case ceil:
      return std::ceil(x);
    case round:
      return std::nearbyint(x);
    case sign:
      return x > 0 ? 1 : (x < 0 ? -1 : 0);
    case logical_not:
      return x == 0 ? 1 : 0;
  }
  return x;
}

// Integers wrap, which only unsigned arithmetic may.
int64_t wrap(uint64_t value) { return static_cast<int64_t>(value); }
uint64_t bits(int64_t value) { return static_cast<uint64_t>(value); }

bool takes_integers(Unary::Kind kind) {
  using enum Unary::Kind;
  return kind == identity || kind == abs || kind == neg || kind == square || kind == sign;
}

int64_t apply(const Unary& op, int64_t x) {
  using enum Unary::Kind;
  switch (op.kind) {
    case abs:
      return x < 0 ? wrap(-bits(x)) : x;
    case neg:
      return wrap(-bits(x));
    case square:
      return wrap(bits(x) * bits(x));
    case sign:
      return std::clamp<int64_t>(x, -1, 1);
    default:
      return x;
  }
}

bool works_on_bits(Binary::Kind kind) {
  return kind >= Binary::Kind::bitwise_and && kind <= Binary::Kind::shift_right;
}

bool gives_truth(Binary::Kind kind) { return kind >= Binary::Kind::equal; }

template <class T>
bool holds(Binary::Kind kind, T a, T b) {
  using enum Binary::Kind;
  switch (kind) {
    case equal:
      return a == b;
    case not_equal:
      return a != b;
    case less:
      return a < b;
    case less_equal:
      return a <= b;
    case greater:
      return a > b;
    case greater_equal:
      return a >= b;
    case logical_and:
      return a != 0 && b != 0;
    default:
      return a != 0 || b != 0;
  }
}

// A remainder that has the divisor's sign.
template <class T>
T floored(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

double apply(Binary::Kind kind, double a, double b) {
  using enum Binary::Kind;
  switch (kind) {
    case add:
      return a + b;
    case sub:
      return a - b;
    case mul:
      return a * b;
    case div:
      return a / b;
    case min:
      return a < b ? a : b;
    case max:
      return a > b ? a : b;
    case squared_difference:
      return (a - b) * (a - b);
    case prelu:
      return a < 0 ? a * b : a;
    case pow:
      return std::pow(a, b);
    case floor_div:
      return std::floor(a / b);
    case floor_mod:
      return floored(std::fmod(a, b), b);
    case atan2:
      return std::atan2(a, b);
    default:
      return holds(kind, a, b) ? 1 : 0;
  }
}

int64_t power(int64_t base, int64_t exponent) {
  if (exponent < 0) fail(ErrorKind::invalid_argument, "an integer's exponent is negative");
  uint64_t result = 1;
  for (uint64_t factor = bits(base); exponent > 0; exponent /= 2, factor *= factor) {
    if (exponent % 2 != 0) result *= factor;
  }
  return wrap(result);
}

int64_t divide(Binary::Kind kind, int64_t a, int64_t b) {
  if (b == 0) fail(ErrorKind::invalid_argument, "an integer is divided by zero");
  // The processor traps on the lowest value over -1.
  const int64_t quotient = b == -1 ? wrap(-bits(a)) : a / b;
  const int64_t remainder = b == -1 ? 0 : a % b;
  if (kind == Binary::Kind::floor_mod) return floored(remainder, b);
  const bool round_down = kind == Binary::Kind::floor_div && floored(remainder, b) != remainder;
  return round_down ? quotient - 1 : quotient;
}

int64_t apply(Binary::Kind kind, int64_t a, int64_t b, int64_t width) {
  using enum Binary::Kind;
  switch (kind) {
    case add:
      return wrap(bits(a) + bits(b));
    case sub:
      return wrap(bits(a) - bits(b));
    case mul:
      return wrap(bits(a) * bits(b));
    case min:
      return std::min(a, b);
    case max:
      return std::max(a, b);
    case squared_difference:
      return wrap((bits(a) - bits(b)) * (bits(a) - bits(b)));
    case prelu:
      return a < 0 ? wrap(bits(a) * bits(b)) : a;
    case pow:
      return power(a, b);
    case div:
    case floor_div:
    case floor_mod:
      return divide(kind, a, b);
    case bitwise_and:
      return a & b;
    case bitwise_xor:
      return a ^ b;
    case shift_left:
      return bits(b) < 64 ? wrap(bits(a) << b) : 0;
    case shift_right:
      return a >> std::clamp<int64_t>(b, 0, width - 1);
    default:
      return holds(kind, a, b) ? 1 : 0;
  }
}

void set_clamped(const Elements& output, int64_t index, int64_t value, Clamp clamp) {
  const auto real = static_cast<double>(value);
  if (clamp(real) == real) {
    output.set_integer(index, value);
  } else {
    output.set_stored(index, clamp(real));
  }
}

bool is_boolean(const TensorView& tensor) { return tensor.dtype() == DType::boolean; }
bool holds_reals(DType dtype) { return is_float(dtype) || is_integer(dtype); }

// For the types that Elements does not read.
template <class T, class Result, class Function>
void combine_as(const Operands& operands, const Function& function) {
  BroadcastCursor at_a(operands.in(0).shape, operands.out().shape);
  BroadcastCursor at_b(operands.in(1).shape, operands.out().shape);
  for (Result& result : operands.out().as<Result>()) {
    result = function(operands.in(0).as<T>()[at_a.next()], operands.in(1).as<T>()[at_b.next()]);
  }
}

// Sees a complex tensor as one with twice as many real elements, and any other as it is.
class Parts {
 public:
  explicit Parts(const TensorView& tensor)
      : count(is_complex(tensor.dtype()) ? 2 : 1),
        type_{count == 1 ? tensor.dtype()
                         : (tensor.dtype() == DType::complex64 ? DType::float32 : DType::float64)},
        elements_({&type_, {}, tensor.data}) {}

  double get(int64_t index, int part) const {
    return part < count ? elements_.stored(index * count + part) : 0;
  }
  void set(int64_t index, int part, double value) const {
    elements_.set_stored(index * count + part, is_integer(type_.dtype) ? std::trunc(value) : value);
  }

  const int count;

 private:
  TensorType type_;
  Elements elements_;
};

Shape condition_shape(const Select& op, const Operands& operands) {
  Shape shape = operands.in(0).shape;
  if (!op.by_rows || shape.rank() != 1) return shape;
  while (shape.rank() < operands.in(1).shape.rank()) shape.push_back(1);
  return shape;
}

}  // namespace

void Unary::check(const Operands& operands) const {
  require_counts(operands, 1);
  check_clamp(clamp);
  const TensorView& input = operands.in(0);
  const TensorView& output = operands.out();
  if (kind == Kind::identity) {
    require_types(operands, holds_reals(input.dtype()) && holds_reals(output.dtype()));
  } else if (kind == Kind::logical_not) {
    require_types(operands, is_boolean(input) && is_boolean(output));
  } else {
    require_types(operands, input.dtype() == output.dtype() && is_number(input) &&
                                is_number(output) && is_real(input) == is_real(output) &&
                                (is_real(input) || takes_integers(kind)));
  }
}

void Unary::infer(const Operands& operands) const {
  operands.out().shape = operands.in(0).shape;
  check_quantization(operands.in(0));
  check_quantization(operands.out());
}

void Unary::evaluate(const Operands& operands) const {
  const TensorView& from = operands.in(0);
  const TensorView& to = operands.out();
  if (kind == Kind::identity && clamp == Clamp{} && to.dtype() == DType::float32) {
    return read_real_values(from, to.as<float>());
  }
  const bool exact = kind == Kind::identity
                         ? *from.type == *to.type && is_number(from) && is_plain_integer(from)
                         : is_plain_integer(from);
  const Elements input(from);
  const Elements output(to);
  for (int64_t i = 0, count = to.element_count(); i < count; ++i) {
    if (exact) {
      set_clamped(output, i, apply(*this, input.integer(i)), clamp);
    } else {
      output.set_real(i, clamp(apply(*this, input.real(i))));
    }
  }
}

void Binary::check(const Operands& operands) const {
  require_counts(operands, 2);
  check_clamp(clamp);
  const TensorView& a = operands.in(0);
  const TensorView& b = operands.in(1);
  const TensorView& output = operands.out();
  const bool numbers = is_number(a) && is_number(b) && is_real(a) == is_real(b);
  const bool logical = kind == Kind::logical_and || kind == Kind::logical_or;
  const auto is_complex64 = [](const TensorView& tensor) {
    return tensor.dtype() == DType::complex64;
  };
  if (kind == Kind::mul && is_complex64(a)) {
    return require_types(operands, is_complex64(b) && is_complex64(output) && clamp == Clamp{});
  }
  const bool narrower_product =
      kind == Kind::mul && a.dtype() == DType::int16 && is_real(a) && output.type->quantized();
  const bool narrower_slopes = kind == Kind::prelu && a.type->quantized() && b.type->quantized();
  require_types(operands, a.dtype() == b.dtype() || narrower_slopes);
  if (works_on_bits(kind)) require_types(operands, is_plain_integer(a));
  if (kind == Kind::atan2) require_types(operands, is_real(a));
  if (gives_truth(kind)) {
    const bool strings =
        a.dtype() == DType::string && (kind == Kind::equal || kind == Kind::not_equal);
    require_types(operands,
                  is_boolean(output) && (is_boolean(a) || strings || (numbers && !logical)));
  } else {
    require_types(operands, numbers && (output.dtype() == a.dtype() || narrower_product) &&
                                is_number(output) && is_real(output) == is_real(a));
  }
}

void Binary::infer(const Operands& operands) const {
  operands.out().shape = broadcast(operands.in(0).shape, operands.in(1).shape);
}

void Binary::evaluate(const Operands& operands) const {
  if (operands.in(0).dtype() == DType::string) {
    return combine_as<std::string_view, bool>(
        operands, [&](std::string_view a, std::string_view b) {
          checkpoint(static_cast<double>(a.size()) / kOperationsPerStep);
          return (a == b) == (kind == Kind::equal);
        });
  }
  if (operands.in(0).dtype() == DType::complex64) {
    return combine_as<std::complex<float>, std::complex<float>>(operands, std::multiplies{});
  }
  if (loop_binary(*this, operands)) return;
  const Shape& shape = operands.out().shape;
  const bool exact = is_plain_integer(operands.in(0));
  const auto width = static_cast<int64_t>(8 * size_of(operands.in(0).dtype()));
  const Elements a(operands.in(0));
  const Elements b(operands.in(1));
  const Elements output(operands.out());
  BroadcastCursor at_a(operands.in(0).shape, shape);
  BroadcastCursor at_b(operands.in(1).shape, shape);
  for (int64_t i = 0, count = shape.element_count(); i < count; ++i) {
    if (exact) {
      set_clamped(output, i, apply(kind, a.integer(at_a.next()), b.integer(at_b.next()), width),
                  clamp);
    } else {
      output.set_real(i, clamp(apply(kind, a.real(at_a.next()), b.real(at_b.next()))));
    }
  }
}

void Select::check(const Operands& operands) const {
  require_counts(operands, 3);
  const TensorType& type = *operands.out().type;
  require_types(operands, is_boolean(operands.in(0)) && *operands.in(1).type == type &&
                              *operands.in(2).type == type);
}

void Select::infer(const Operands& operands) const {
  operands.out().shape = broadcast(condition_shape(*this, operands),
                                   broadcast(operands.in(1).shape, operands.in(2).shape));
}

void Select::evaluate(const Operands& operands) const {
  loop_select(condition_shape(*this, operands), operands);
}

void Cast::check(const Operands& operands) const {
  require_counts(operands, 1);
  const TensorView& input = operands.in(0);
  const TensorView& output = operands.out();
  const bool from_number =
      holds_reals(input.dtype()) || is_boolean(input) || is_complex(input.dtype());
  // Nothing wraps into a type of under 8 bits.
  const bool to_number = holds_reals(output.dtype()) &&
                         (is_float(output.dtype()) || range_of(output.dtype()).highest >= INT8_MAX);
  require_types(operands, input.dtype() == output.dtype() ||
                              (from_number &&
                               (to_number || is_boolean(output) || is_complex(output.dtype()))));
}

void Cast::infer(const Operands& operands) const { operands.out().shape = operands.in(0).shape; }

void Cast::evaluate(const Operands& operands) const {
  const TensorView& from = operands.in(0);
  const TensorView& to = operands.out();
  if (from.dtype() == to.dtype()) return copy_elements(from, to);
  if (loop_cast(from, to)) return;
  const auto is_whole = [](DType dtype) { return !is_float(dtype) && !is_complex(dtype); };
  const int64_t count = to.element_count();
  if (is_whole(from.dtype()) && is_whole(to.dtype())) {
    const Elements input(from);
    const Elements output(to);
    for (int64_t i = 0; i < count; ++i) output.set_integer(i, input.integer(i));
    return;
  }
  const Parts input(from);
  const Parts output(to);
  for (int64_t i = 0; i < count; ++i) {
    for (int part = 0; part < output.count; ++part) output.set(i, part, input.get(i, part));
  }
}

}  // namespace veery::ops
