#include "core/base/triangle.hpp"

#include <algorithm>
#include <cmath>

#include "core/math/cholesky.hpp"

namespace voxseg {

std::vector<double> Triangle::values(bool is_full) const {
  if (is_full) return packed_;
  std::vector<double> diagonal(size_);
  for (std::size_t i = 0; i < size_; ++i) diagonal[i] = (*this)(i, i);
  return diagonal;
}

Triangle cholesky(const Triangle& symmetric, std::span<const double> least) {
  Triangle lower = symmetric;
  factorise(&lower(0, 0), static_cast<unsigned>(lower.size()),
            [&](unsigned i) { return least[i]; });
  return lower;
}

Triangle inverse(const Triangle& lower) {
  Triangle result(lower.size());
  for (std::size_t i = 0; i < lower.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      double rest = j == i ? 1 : 0;
      for (std::size_t m = j; m < i; ++m) rest -= lower(i, m) * result(m, j);
      result(i, j) = rest / lower(i, i);
    }
  }
  return result;
}

std::vector<double> product(const Triangle& lower, std::span<const double> vector) {
  std::vector<double> result(lower.size());
  for (std::size_t i = 0; i < lower.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) result[i] += lower(i, j) * vector[j];
  }
  return result;
}

std::vector<double> solved(const Triangle& symmetric, std::span<const double> target,
                           std::span<const double> least) {
  Triangle lower = cholesky(symmetric, least);
  std::vector<double> result(target.begin(), target.end());
  substitute(&lower(0, 0), static_cast<unsigned>(lower.size()), result.data());
  return result;
}

Triangle sandwich(const Triangle& lower, const Triangle& symmetric) {
  Triangle result(lower.size());
  for (std::size_t i = 0; i < lower.size(); ++i) {
    std::vector<double> row(lower.size());  // Of L S.
    for (std::size_t n = 0; n <= i; ++n) {
      for (std::size_t m = 0; m <= i; ++m)
        row[n] += lower(i, m) * symmetric(std::max(m, n), std::min(m, n));
    }
    std::copy_n(product(lower, row).begin(), i + 1, &result(i, 0));
  }
  return result;
}

Triangle square(const Triangle& lower) {
  return sandwich(lower,
                  Triangle(lower.size(), false, std::vector<double>(lower.size(), 1).data()));
}

bool is_positive_definite(const Triangle& symmetric) {
  const Triangle lower = cholesky(symmetric, std::vector<double>(symmetric.size()));
  for (std::size_t i = 0; i < lower.size(); ++i) {
    // Less than this is a singular matrix and rounding.
    if (!(lower(i, i) > 1e-7 * std::sqrt(symmetric(i, i)))) return false;
  }
  return true;
}

}  // namespace voxseg
