#include "backends/cpu/row_polynomial.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace veery::cpu {
namespace {

using Coefficient = RowPolynomial::Coefficient;

template <class Combine>
Coefficient combined(const Coefficient& a, const Coefficient& b, const Combine& combine) {
  Coefficient result(std::max(a.size(), b.size()));
  for (size_t i = 0; i < result.size(); ++i) {
    result[i] = combine(a[a.size() > 1 ? i : 0], b[b.size() > 1 ? i : 0]);
  }
  return result;
}

}  // namespace

RowPolynomial::RowPolynomial(Powers powers, Coefficient coefficient) {
  add(powers, std::move(coefficient));
}

void RowPolynomial::add(Powers powers, Coefficient coefficient) {
  // A sum times a rounded 1 / n is meant as the mean.
  if (coefficient.size() == 1 && std::abs(std::abs(coefficient[0]) - 1) < 2e-7F) {
    coefficient[0] = std::round(coefficient[0]);
  }
  const Coefficient& sum = terms_[powers] = combined((*this)[powers], coefficient, std::plus());
  if (std::ranges::count(sum, 0.0F) == std::ssize(sum)) terms_.erase(powers);
}

Coefficient RowPolynomial::operator[](Powers powers) const {
  const auto term = terms_.find(powers);
  return term == terms_.end() ? Coefficient{0} : term->second;
}

RowPolynomial RowPolynomial::operator+(const RowPolynomial& other) const {
  RowPolynomial sum = *this;
  for (const auto& [powers, coefficient] : other.terms_) sum.add(powers, coefficient);
  return sum;
}

RowPolynomial RowPolynomial::operator*(const RowPolynomial& other) const {
  RowPolynomial product;
  for (const auto& [left_powers, left] : terms_) {
    for (const auto& [right_powers, right] : other.terms_) {
      Powers powers;
      std::ranges::transform(left_powers, right_powers, powers.begin(), std::plus());
      product.add(powers, combined(left, right, std::multiplies()));
    }
  }
  return product;
}

std::optional<RowPolynomial> RowPolynomial::reciprocal() const {
  if (terms_.size() != 1) return std::nullopt;
  const auto& [powers, coefficient] = *terms_.begin();
  if (powers != Powers{0, 0, 0, powers[3]}) return std::nullopt;
  return RowPolynomial({0, 0, 0, -powers[3]}, combined({1}, coefficient, std::divides()));
}

std::optional<RowPolynomial> RowPolynomial::mean() const {
  RowPolynomial result;
  for (const auto& [powers, coefficient] : terms_) {
    const int degree = powers[0];
    if (coefficient.size() > 1 || degree > 2) return std::nullopt;
    result.add({0, powers[1] + (degree == 1 ? 1 : 0), powers[2] + (degree == 2 ? 1 : 0), powers[3]},
               coefficient);
  }
  return result;
}

bool RowPolynomial::is_small() const {
  const auto is_low = [](int power) { return std::abs(power) <= 2; };
  return terms_.size() <= 4 && std::ranges::all_of(terms_, [&](const auto& term) {
           return std::ranges::all_of(term.first, is_low);
         });
}

}  // namespace veery::cpu
