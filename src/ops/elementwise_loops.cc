#include "ops/elementwise_loops.h"

#include <functional>

#include "ops/native.h"
#include "ops/positions.h"

namespace veery::ops {
namespace {

// Cuts `whole` into the longest rows along which each operand either advances or stays, and calls
// row(operands' first elements, whether each advances, output's first element, length).
template <size_t kCount, class Row>
void for_each_row(const std::array<const Shape*, kCount>& shapes, const Shape& whole,
                  const Row& row) {
  std::array<bool, kCount> advances{};
  int64_t length = 1;
  int outer = whole.rank();
  for (; outer > 0; --outer) {
    if (whole[outer - 1] == 1) continue;
    std::array<bool, kCount> here{};
    for (size_t i = 0; i < kCount; ++i) {
      const int own = outer - 1 - (whole.rank() - shapes[i]->rank());
      here[i] = own >= 0 && (*shapes[i])[own] != 1;
    }
    if (length != 1 && here != advances) break;
    advances = here;
    length *= whole[outer - 1];
  }
  std::array<int64_t, kCount> firsts{};
  if (length == 0) return;
  if (outer == 0) return row(firsts, advances, 0, length);
  std::array<Strides, kCount> strides;
  for (size_t i = 0; i < kCount; ++i) strides[i] = broadcast_strides(*shapes[i], whole);
  int64_t done = 0;
  for_each_position(dimensions(whole, 0, outer), [&](const Position& position) {
    for (size_t i = 0; i < kCount; ++i) firsts[i] = offset_of(position, strides[i], outer);
    row(firsts, advances, std::exchange(done, done + length), length);
  });
}

using BinaryRow = void (*)(const std::byte* a, const std::byte* b, std::array<bool, 2> advances,
                           std::byte* output, int64_t length);

template <class T, class Function>
void binary_row(const std::byte* first, const std::byte* second, std::array<bool, 2> advances,
                std::byte* output, int64_t length) {
  const auto* a = reinterpret_cast<const T*>(first);
  const auto* b = reinterpret_cast<const T*>(second);
  auto* __restrict results = reinterpret_cast<decltype(Function{}(T{}, T{}))*>(output);
  if (!advances[1]) {
    for (int64_t i = 0; i < length; ++i) results[i] = Function{}(a[i], b[0]);
  } else if (!advances[0]) {
    for (int64_t i = 0; i < length; ++i) results[i] = Function{}(a[0], b[i]);
  } else {
    for (int64_t i = 0; i < length; ++i) results[i] = Function{}(a[i], b[i]);
  }
}

template <class T>
BinaryRow row_for(Binary::Kind kind) {
  using enum Binary::Kind;
  if constexpr (std::is_integral_v<T>) {
    if (kind == add) return binary_row<Wrapping<T>, std::plus<>>;
    if (kind == sub) return binary_row<Wrapping<T>, std::minus<>>;
    if (kind == mul) return binary_row<Wrapping<T>, std::multiplies<>>;
  }
  if (kind == equal) return binary_row<T, std::equal_to<>>;
  if (kind == not_equal) return binary_row<T, std::not_equal_to<>>;
  if (kind == less) return binary_row<T, std::less<>>;
  if (kind == less_equal) return binary_row<T, std::less_equal<>>;
  if (kind == greater) return binary_row<T, std::greater<>>;
  if (kind == greater_equal) return binary_row<T, std::greater_equal<>>;
  return nullptr;
}

// A stored boolean is true unless it is zero, so it is not read as a bool.
struct Truth {
  uint8_t byte;
};

template <class To, class From>
To converted(From value) {
  if constexpr (std::is_same_v<From, Truth>) {
    return converted<To>(uint8_t{value.byte != 0});
  } else if constexpr (std::is_same_v<To, Truth>) {
    return {value != 0};
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    return value > static_cast<From>(Limits::lowest()) ? static_cast<To>(value) : Limits::lowest();
  } else {
    return static_cast<To>(value);
  }
}

template <class Visit>
bool with_common_type(DType dtype, const Visit& visit) {
  if (dtype == DType::boolean) return visit(Truth{});
  if (dtype == DType::uint8) return visit(uint8_t{});
  if (dtype == DType::int32) return visit(int32_t{});
  if (dtype == DType::int64) return visit(int64_t{});
  return dtype == DType::float32 && visit(float{});
}

// Both sides are read first, which lets the compiler use vectors.
template <class Word, bool kAAdvances, bool kBAdvances>
void select_words(const uint8_t* condition, const Word* a, const Word* b, Word* __restrict output,
                  int64_t length) {
  for (int64_t i = 0; i < length; ++i) {
    const Word if_true = a[kAAdvances ? i : 0];
    const Word if_false = b[kBAdvances ? i : 0];
    output[i] = condition[i] != 0 ? if_true : if_false;
  }
}

template <class Word>
void select_rows(const Shape& condition_shape, const Operands& operands) {
  const auto row = [&](std::array<int64_t, 3> firsts, std::array<bool, 3> advances, int64_t first,
                       int64_t length) {
    const uint8_t* condition = static_cast<const uint8_t*>(operands.in(0).data) + firsts[0];
    const Word* a = static_cast<const Word*>(operands.in(1).data) + firsts[1];
    const Word* b = static_cast<const Word*>(operands.in(2).data) + firsts[2];
    Word* output = static_cast<Word*>(operands.out().data) + first;
    if (advances[0]) {
      static constexpr std::array kLoops{
          select_words<Word, false, false>, select_words<Word, false, true>,
          select_words<Word, true, false>, select_words<Word, true, true>};
      kLoops[(advances[1] ? 2 : 0) + (advances[2] ? 1 : 0)](condition, a, b, output, length);
    } else if (advances[*condition != 0 ? 1 : 2]) {
      std::copy_n(*condition != 0 ? a : b, length, output);
    } else {
      std::fill_n(output, length, *condition != 0 ? *a : *b);
    }
  };
  for_each_row<3>({&condition_shape, &operands.in(1).shape, &operands.in(2).shape},
                  operands.out().shape, row);
}

}  // namespace

bool loop_binary(const Binary& binary, const Operands& operands) {
  const TensorView& a = operands.in(0);
  const TensorView& b = operands.in(1);
  const TensorView& output = operands.out();
  BinaryRow row = nullptr;
  if (a.dtype() == DType::float32) row = row_for<float>(binary.kind);
  if (a.dtype() == DType::int32) row = row_for<int32_t>(binary.kind);
  if (a.dtype() == DType::int64) row = row_for<int64_t>(binary.kind);
  if (row == nullptr || binary.clamp != Clamp{}) return false;
  const int64_t size = element_size(a);
  const int64_t output_size = element_size(output);
  for_each_row<2>({&a.shape, &b.shape}, output.shape,
                  [&](auto firsts, auto advances, int64_t first, int64_t length) {
                    row(a.bytes() + firsts[0] * size, b.bytes() + firsts[1] * size, advances,
                        output.bytes() + first * output_size, length);
                  });
  return true;
}

bool loop_cast(const TensorView& from, const TensorView& to) {
  return with_common_type(from.dtype(), [&]<class From>(From) {
    return with_common_type(to.dtype(), [&]<class To>(To) {
      const std::span values = from.as<const From>();
      std::transform(values.begin(), values.end(), to.as<To>().begin(),
                     [](From value) { return converted<To>(value); });
      return true;
    });
  });
}

void loop_select(const Shape& condition, const Operands& operands) {
  switch (size_of(operands.out().dtype())) {
    case 1:
      return select_rows<uint8_t>(condition, operands);
    case 2:
      return select_rows<uint16_t>(condition, operands);
    case 4:
      return select_rows<uint32_t>(condition, operands);
    case 8:
      return select_rows<uint64_t>(condition, operands);
    default:
      return select_rows<std::array<uint64_t, 2>>(condition, operands);
  }
}

}  // namespace veery::ops
