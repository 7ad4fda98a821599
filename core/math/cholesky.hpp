// Symmetric systems, whose lower triangles are packed by rows.
#pragma once

#include "core/math/channels.hpp"

namespace voxseg {

/// Turns the matrix into the lower triangular L with L L' = it, but with no L(i, i) below
/// `least(i)`.
template <class Least>
VOXSEG_HOST_DEVICE void factorise(double* matrix, unsigned size, const Least& least) {
  VOXSEG_UNROLL
  for (unsigned i = 0; i < size; ++i) {
    double* row = matrix + triangle(i);
    VOXSEG_UNROLL
    for (unsigned j = 0; j <= i; ++j) {
      const double* above = matrix + triangle(j);
      double rest = row[j];
      for (unsigned m = 0; m < j; ++m) rest -= row[m] * above[m];
      if (j < i) {
        row[j] = rest / above[j];
      } else {
        const double root = sqrt(rest < 0 ? 0 : rest);
        row[j] = root < least(i) ? least(i) : root;
      }
    }
  }
}

/// Turns b into the x with L L' x = b, by forward and then backward substitution.
VOXSEG_HOST_DEVICE void substitute(const double* lower, unsigned size, double* vector) {
  VOXSEG_UNROLL
  for (unsigned i = 0; i < size; ++i) {
    for (unsigned j = 0; j < i; ++j) vector[i] -= lower[triangle(i) + j] * vector[j];
    vector[i] /= lower[triangle(i) + i];
  }
  VOXSEG_UNROLL
  for (unsigned done = 1; done <= size; ++done) {
    const unsigned i = size - done;
    vector[i] /= lower[triangle(i) + i];
    for (unsigned j = 0; j < i; ++j) vector[j] -= lower[triangle(i) + j] * vector[i];
  }
}

}  // namespace voxseg
