#include "core/grid.hpp"

#include <cmath>

namespace voxseg {

double dot(const Vector3& a, const Vector3& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

Vector3 cross(const Vector3& a, const Vector3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

double length(const Vector3& a) {
  return std::sqrt(dot(a, a));
}

Vector3 Grid::spacing() const {
  return {length(steps[0]), length(steps[1]), length(steps[2])};
}

double Grid::voxel_volume_mm3() const {
  return std::abs(dot(cross(steps[0], steps[1]), steps[2]));
}

Vector3 Grid::position(const Vector3& index) const {
  return origin + index[0] * steps[0] + index[1] * steps[1] + index[2] * steps[2];
}

std::string to_string(const Extent& extent) {
  return std::to_string(extent.x) + "x" + std::to_string(extent.y) + "x" + std::to_string(extent.z);
}

}  // namespace voxseg
