#pragma once

#include "core/base/grid.hpp"

namespace voxseg {

/// The map x -> A x + t.
struct Affine {
  /// The rows of A.
  std::array<Vector3, 3> rows{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  Vector3 translation{};

  /// The map from a voxel's indices to its position.
  static Affine of(const Grid& grid);

  /// A x, which is how a direction maps.
  [[nodiscard]] Vector3 linear(const Vector3& x) const {
    return {dot(rows[0], x), dot(rows[1], x), dot(rows[2], x)};
  }
  Vector3 operator()(const Vector3& x) const { return linear(x) + translation; }

  [[nodiscard]] Vector3 column(std::size_t j) const { return {rows[0][j], rows[1][j], rows[2][j]}; }
  [[nodiscard]] double determinant() const { return dot(rows[0], cross(rows[1], rows[2])); }
  [[nodiscard]] Affine inverse() const;
  /// The root mean square of A's singular values.
  [[nodiscard]] double scale() const;
};

/// The composition that applies `inner` first.
Affine operator*(const Affine& outer, const Affine& inner);

Affine translated_by(const Vector3& translation);
Affine scaled_by(double factor);

}  // namespace voxseg
