// Small symmetric and lower triangular matrices, packed by rows. A linear algebra library would sum
// in an order that depends on the processor, and the labels would follow it.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/math/channels.hpp"

namespace voxseg {

/// The place of element (i, i) in a packed triangle or, unless `is_full`, in a diagonal.
constexpr std::size_t diagonal_index(std::size_t i, bool is_full) {
  return is_full ? triangle(i) + i : i;
}

class Triangle {
 public:
  explicit Triangle(std::size_t size) : size_(size), packed_(triangle(size)) {}

  /// From a packed triangle or, unless `is_full`, from a diagonal.
  template <class Number>
  Triangle(std::size_t size, bool is_full, const Number* values) : Triangle(size) {
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = is_full ? 0 : i; j <= i; ++j)
        (*this)(i, j) = static_cast<double>(*values++);
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  /// Needs j <= i.
  double& operator()(std::size_t i, std::size_t j) { return packed_[triangle(i) + j]; }
  double operator()(std::size_t i, std::size_t j) const { return packed_[triangle(i) + j]; }

  /// The packed triangle or, unless `is_full`, the diagonal.
  [[nodiscard]] std::vector<double> values(bool is_full) const;

 private:
  std::size_t size_;
  std::vector<double> packed_;
};

/// The lower triangular L with L L' = `symmetric`, but with no L(i, i) below `least[i]`: a channel
/// that the earlier ones explain keeps that much spread of its own.
Triangle cholesky(const Triangle& symmetric, std::span<const double> least);

/// Of a lower triangular matrix.
Triangle inverse(const Triangle& lower);

std::vector<double> product(const Triangle& lower, std::span<const double> vector);

/// The x for which `symmetric` x = `target`. See `cholesky` for `least`.
std::vector<double> solved(const Triangle& symmetric, std::span<const double> target,
                           std::span<const double> least);

/// L S L'.
Triangle sandwich(const Triangle& lower, const Triangle& symmetric);

/// L L'.
Triangle square(const Triangle& lower);

bool is_positive_definite(const Triangle& symmetric);

}  // namespace voxseg
