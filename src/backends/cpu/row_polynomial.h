// Algebra on a tensor's rows: sums of products of an element, statistics of its row, and constants
// that may differ by column.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

namespace veery::cpu {

class RowPolynomial {
 public:
  // Of the element, the row's mean, the mean of its squares, and one over its deviation.
  using Powers = std::array<int, 4>;
  using Coefficient = std::vector<float>;  // One value, or one per column.
  static constexpr Powers kOne{};
  static constexpr Powers kElement{1, 0, 0, 0};
  static constexpr Powers kMeanSquared{0, 2, 0, 0};
  static constexpr Powers kMeanOfSquares{0, 0, 1, 0};

  explicit RowPolynomial(Powers powers, Coefficient coefficient = {1});

  RowPolynomial operator+(const RowPolynomial& other) const;
  RowPolynomial operator*(const RowPolynomial& other) const;
  RowPolynomial operator*(float factor) const { return *this * RowPolynomial(kOne, {factor}); }
  RowPolynomial operator-(const RowPolynomial& other) const { return *this + other * -1; }
  bool operator==(const RowPolynomial&) const = default;
  // Nothing where the result is no such polynomial.
  std::optional<RowPolynomial> reciprocal() const;
  std::optional<RowPolynomial> mean() const;

  Coefficient operator[](Powers powers) const;  // Zero if there is no such term.
  // Whether it has few terms and low powers, as all steps of a normalization have.
  bool is_small() const;

 private:
  RowPolynomial() = default;
  void add(Powers powers, Coefficient coefficient);

  std::map<Powers, Coefficient> terms_;
};

}  // namespace veery::cpu
