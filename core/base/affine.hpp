#pragma once

#include "core/base/grid.hpp"

namespace voxseg {

/// x goes to (rows . x) + shift.
struct Affine {
  std::array<Vector3, 3> rows{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  Vector3 shift{};

  /// From a voxel's indices to its position.
  static Affine of(const Grid& grid);

  /// Without the shift.
  [[nodiscard]] Vector3 turn(const Vector3& x) const {
    return {dot(rows[0], x), dot(rows[1], x), dot(rows[2], x)};
  }
  Vector3 operator()(const Vector3& x) const { return turn(x) + shift; }

  [[nodiscard]] Vector3 column(std::size_t j) const { return {rows[0][j], rows[1][j], rows[2][j]}; }
  [[nodiscard]] double determinant() const { return dot(rows[0], cross(rows[1], rows[2])); }
  [[nodiscard]] Affine inverse() const;
  /// The root mean square of its three stretches.
  [[nodiscard]] double scale() const;
};

/// First `inner`, then `outer`.
Affine operator*(const Affine& outer, const Affine& inner);

Affine shifted_by(const Vector3& shift);
Affine scaled_by(double factor);

}  // namespace voxseg
