#include "core/base/grid.hpp"

#include <fmt/format.h>

#include <cmath>

namespace voxseg {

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

std::string to_string(const Extent& extent) {
  return fmt::format("{}x{}x{}", extent.x, extent.y, extent.z);
}

std::string to_string(const Vector3& vector) {
  // Adding 0 turns -0 into 0.
  return fmt::format("({:g}, {:g}, {:g})", vector[0] + 0.0, vector[1] + 0.0, vector[2] + 0.0);
}

std::string to_string(const Grid& grid) {
  return fmt::format("{} voxels from {} in steps of {} {} {} mm (RAS)", to_string(grid.extent),
                     to_string(grid.origin), to_string(grid.steps[0]), to_string(grid.steps[1]),
                     to_string(grid.steps[2]));
}

}  // namespace voxseg
