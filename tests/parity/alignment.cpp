#include "tests/parity/alignment.hpp"

#include <cmath>

#include "core/registration/image_registration.hpp"
#include "core/registration/transform.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/volumes.hpp"

namespace voxseg::test {
namespace {

/// From 0 to 1 in an ellipsoid with waves of several lengths, and NaN around it.
double wavy_ellipsoid(const Vector3& at) {
  const auto [x, y, z] = at;
  if (std::hypot(x / 60, y / 75, z / 50) > 1) return NAN;
  const double waves =
      std::sin(x / 5 + y / 17) * std::sin(y / 6 + 1) + std::sin(z / 4 + x * y / 900);
  return (2 + waves) / 4;
}

template <class ValueAt>
ImagePyramid drawn_on(const Grid& grid, const ValueAt& value_at) {
  std::vector<double> values(grid.extent.voxels());
  for (std::size_t voxel = 0; voxel < values.size(); ++voxel)
    values[voxel] = value_at(grid.position(Float3::at(site_of(voxel, grid.extent)).as<Vector3>()));
  Image image = image_of(grid.extent, values, Storage::floats);
  image.grid = grid;
  return {image, 0};
}

}  // namespace

std::pair<std::vector<double>, Usage> check_alignment(Device& device) {
  const Affine motion =
      translated_by({7, -9, 4}) * rotation_of({{{{1, 0.15, 0}, {-0.15, 1, 0.1}, {0, -0.1, 1}}}});
  const ImagePyramid fixed = drawn_on(
      {{67, 83, 55}, {{{2, 0, 0}, {0, 2, 0}, {0, 0, 2}}}, {-66, -82, -54}}, wavy_ellipsoid);
  // No monotonic function gives this contrast from the first.
  const ImagePyramid moving =
      drawn_on({{61, 71, 33}, {{{-2.5, 0, 0}, {0, 2.5, 0}, {0, 0, 4}}}, {80, -95, -60}},
               [back = motion.inverse()](const Vector3& at) {
                 return 1 + std::abs(wavy_ellipsoid(back(at)) - 0.3);
               });
  const auto queue =
      device.open({.extent = {}, .table_bytes = table_bytes_to_register_images()}, SIZE_MAX);
  const RigidFit fit = register_images(*queue, fixed, moving, Precision::full);

  std::vector<double> numbers{fit.displacement, fit.overlap,  fit.bits,
                              fit.near_loss,    fit.far_loss, fit.header_loss};
  for (const Vector3& point : {Vector3{}, {60, 0, 0}, {0, 75, 0}, {0, 0, 50}}) {
    const Vector3 found = fit.map(point);
    const Vector3 error = found - motion(point);
    CHECK(std::sqrt(dot(error, error)) < 0.5);
    numbers.insert(numbers.end(), found.begin(), found.end());
  }
  return {numbers, queue->usage()};
}

}  // namespace voxseg::test
