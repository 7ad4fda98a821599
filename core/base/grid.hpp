#pragma once

#include <array>
#include <cstddef>
#include <string>

namespace voxseg {

/// Voxels along each axis. Arrays run x fastest, then y, then z.
struct Extent {
  std::size_t x = 1;
  std::size_t y = 1;
  std::size_t z = 1;

  [[nodiscard]] std::size_t rows() const { return y * z; }
  [[nodiscard]] std::size_t voxels() const { return x * y * z; }
  [[nodiscard]] std::array<std::size_t, 3> axes() const { return {x, y, z}; }
  bool operator==(const Extent&) const = default;
};

/// Limits far above real scans. The kernels' indices and the passes' sums are sized for them.
constexpr std::size_t kMaxAxisVoxels = std::size_t{1} << 20;
constexpr std::size_t kMaxVoxels = std::size_t{1} << 36;

using Vector3 = std::array<double, 3>;

/// Where the voxels lie, in millimetres towards the right, anterior and superior (RAS).
struct Grid {
  Extent extent;
  /// From a voxel to the next along each axis. They need not be at right angles.
  std::array<Vector3, 3> steps{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  /// The centre of the first voxel.
  Vector3 origin{};

  [[nodiscard]] Vector3 spacing() const;
  [[nodiscard]] double voxel_volume_mm3() const;
  [[nodiscard]] Vector3 position(const Vector3& index) const;
};

inline Vector3 operator+(const Vector3& a, const Vector3& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
inline Vector3 operator-(const Vector3& a, const Vector3& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
inline Vector3 operator*(double factor, const Vector3& a) {
  return {factor * a[0], factor * a[1], factor * a[2]};
}
inline double dot(const Vector3& a, const Vector3& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
Vector3 cross(const Vector3& a, const Vector3& b);
double length(const Vector3& a);

inline Vector3 Grid::position(const Vector3& index) const {
  return origin + index[0] * steps[0] + index[1] * steps[1] + index[2] * steps[2];
}

/// Such as "512x512x76".
std::string to_string(const Extent& extent);

/// Such as "(1, 0, -2.5)".
std::string to_string(const Vector3& vector);

/// The extent, the origin and the steps, on one line.
std::string to_string(const Grid& grid);

}  // namespace voxseg
