#include "core/base/affine.hpp"

#include <cmath>

namespace voxseg {

Affine Affine::of(const Grid& grid) {
  const Affine transposed{grid.steps};
  return {{transposed.column(0), transposed.column(1), transposed.column(2)}, grid.origin};
}

Affine Affine::inverse() const {
  Affine back;
  for (std::size_t i = 0; i < 3; ++i)
    back.rows[i] = 1 / determinant() * cross(column((i + 1) % 3), column((i + 2) % 3));
  back.translation = -1 * back.linear(translation);
  return back;
}

double Affine::scale() const {
  return std::sqrt((dot(rows[0], rows[0]) + dot(rows[1], rows[1]) + dot(rows[2], rows[2])) / 3);
}

Affine operator*(const Affine& outer, const Affine& inner) {
  Affine both{.translation = outer(inner.translation)};
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) both.rows[i][j] = dot(outer.rows[i], inner.column(j));
  }
  return both;
}

Affine translated_by(const Vector3& translation) {
  return {.translation = translation};
}

Affine scaled_by(double factor) {
  return {{{{factor, 0, 0}, {0, factor, 0}, {0, 0, factor}}}};
}

}  // namespace voxseg
