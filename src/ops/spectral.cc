#include "ops/spectral.h"

#include <bit>
#include <complex>
#include <numbers>

#include "graph/memory_budget.h"
#include "ops/checks.h"

namespace veery::ops {
namespace {

using Complex = std::complex<double>;

// The radix-2 transform of one length.
class Fft {
 public:
  explicit Fft(int64_t length) : length_(length), roots_(length / 2) {
    for (int64_t i = 0; i < length / 2; ++i) {
      const double turns = static_cast<double>(i) / static_cast<double>(length);
      roots_[i] = std::polar(1.0, -2 * std::numbers::pi * turns);
    }
  }

  // In place, on values that lie `stride` apart.
  void operator()(Complex* values, int64_t stride) const {
    for (int64_t i = 1, reversed = 0; i < length_; ++i) {
      int64_t bit = length_ / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed |= bit;
      if (i < reversed) std::swap(values[i * stride], values[reversed * stride]);
    }
    for (int64_t half = 1, step = length_ / 2; half < length_; half *= 2, step /= 2) {
      for (int64_t first = 0; first < length_; first += 2 * half) {
        for (int64_t i = 0; i < half; ++i) {
          Complex& even = values[(first + i) * stride];
          Complex& odd = values[(first + i + half) * stride];
          const Complex turned = odd * roots_[i * step];
          odd = even - turned;
          even += turned;
        }
      }
    }
  }

 private:
  int64_t length_;
  std::vector<Complex> roots_;
};

template <class T>
void take_part(ComplexPart::Kind kind, const Operands& operands) {
  std::ranges::transform(operands.in(0).as<const std::complex<T>>(), operands.out().as<T>().begin(),
                         [&](std::complex<T> value) {
                           if (kind == ComplexPart::Kind::magnitude) return std::abs(value);
                           return kind == ComplexPart::Kind::real ? value.real() : value.imag();
                         });
}

}  // namespace

void RealFft2d::check(const Operands& operands) const {
  require_counts(operands, 2);
  require_indices(operands, kShapeOperands);
  require_types(operands, operands.in(0).dtype() == DType::float32 &&
                              operands.out().dtype() == DType::complex64);
}

void RealFft2d::infer(const Operands& operands) const {
  Shape shape = operands.in(0).shape;
  require(shape.rank() >= 2, "the input {} must have at least 2 dimensions", shape);
  const std::vector<int64_t> lengths = integers(operands.in(1), 2, "the lengths");
  for (const int64_t length : lengths) {
    require(std::has_single_bit(static_cast<uint64_t>(checked_dimension(length))),
            "length {} is not a power of two", length);
  }
  shape[shape.rank() - 2] = lengths[0];
  shape[shape.rank() - 1] = lengths[1] / 2 + 1;
  operands.out().shape = shape;
}

void RealFft2d::evaluate(const Operands& operands) const {
  if (operands.out().element_count() == 0) return;
  const Shape& shape = operands.in(0).shape;
  const int64_t height = shape[shape.rank() - 2];
  const int64_t width = shape[shape.rank() - 1];
  const std::vector<int64_t> lengths = integers(operands.in(1));
  const int64_t rows = lengths[0];
  const int64_t columns = lengths[1];
  MemoryBudget::require_room((rows * columns + (rows + columns) / 2) * sizeof(Complex));
  const Fft vertical(rows);
  const Fft horizontal(columns);
  const float* input = operands.in(0).as<const float>().data();
  auto to = operands.out().as<std::complex<float>>().begin();
  std::vector<Complex> plane;
  for (int64_t batch = 0; batch < shape.product(0, shape.rank() - 2); ++batch) {
    plane.assign(rows * columns, 0.0);
    for (int64_t y = 0; y < std::min(height, rows); ++y) {
      std::copy_n(input + (batch * height + y) * width, std::min(width, columns),
                  &plane[y * columns]);
      horizontal(&plane[y * columns], 1);
    }
    for (int64_t x = 0; x <= columns / 2; ++x) vertical(&plane[x], columns);
    for (int64_t y = 0; y < rows; ++y) to = std::copy_n(&plane[y * columns], columns / 2 + 1, to);
  }
}

void ComplexPart::check(const Operands& operands) const {
  require_counts(operands, 1);
  const DType from = operands.in(0).dtype();
  const DType to = operands.out().dtype();
  require_types(operands, (from == DType::complex64 && to == DType::float32) ||
                              (from == DType::complex128 && to == DType::float64));
}

void ComplexPart::infer(const Operands& operands) const {
  operands.out().shape = operands.in(0).shape;
}

void ComplexPart::evaluate(const Operands& operands) const {
  if (operands.out().dtype() == DType::float32) {
    take_part<float>(kind, operands);
  } else {
    take_part<double>(kind, operands);
  }
}

}  // namespace veery::ops
