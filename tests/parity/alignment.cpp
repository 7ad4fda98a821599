#include "tests/parity/alignment.hpp"

#include <cmath>

#include "core/registration/groupwise_registration.hpp"
#include "core/registration/image_registration.hpp"
#include "core/registration/smoothing.hpp"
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

/// It also has short waves, as a head has. Without those, a shift would look like shading.
double folded_ellipsoid(const Vector3& at) {
  const auto [x, y, z] = at;
  return 2 + wavy_ellipsoid(at) + (std::sin(x / 2.1) + std::sin(y / 2.3) + std::sin(z / 1.9)) / 3;
}

template <class ValueAt>
Image image_on(const Grid& grid, const ValueAt& value_at) {
  std::vector<double> values(grid.extent.voxels());
  for (std::size_t voxel = 0; voxel < values.size(); ++voxel)
    values[voxel] = value_at(grid.position(Float3::at(site_of(voxel, grid.extent)).as<Vector3>()));
  Image image = image_of(grid.extent, values, Storage::floats);
  image.grid = grid;
  return image;
}

template <class ValueAt>
ImagePyramid drawn_on(const Grid& grid, const ValueAt& value_at) {
  return {image_on(grid, value_at), 0};
}

/// Its field is 1 at first.
GroupMember member_of(const Image& smooth, const Grid& grid) {
  const auto axis = [&](std::size_t i) {
    const auto half = static_cast<float>(grid.extent.axes()[i]) / 2;
    return BiasAxis{half, 1 / half, 1};
  };
  return {
      &smooth, {}, Affine::of(grid).inverse(), {{{{axis(0), axis(1), axis(2)}, {}, 0}}, {}}, {}};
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

std::pair<std::vector<float>, Usage> check_groupwise_registration(Device& device) {
  constexpr double kSize = 0.98;
  constexpr double kBitsPerMm = 0.002;
  const std::array grids{
      Grid{{67, 83, 55}, {{{2, 0, 0}, {0, 2, 0}, {0, 0, 2}}}, {-66, -82, -54}},
      Grid{{75, 91, 50}, {{{-1.8, 0, 0}, {0, 1.8, 0}, {0, 0, 2.3}}}, {67, -81, -56}}};
  const auto smooth = [](const Grid& grid, const auto& value_at) {
    return smoothed(image_on(grid, value_at), grid, 0, 0, Bounds::of(grid.extent), {1.5, 2});
  };
  const std::array images{
      smooth(grids[0], folded_ellipsoid), smooth(grids[1], [](const Vector3& at) {
        return 30 * folded_ellipsoid(1 / kSize * at) * std::exp2(kBitsPerMm * at[1]);
      })};
  std::array members{member_of(images[0], grids[0]), member_of(images[1], grids[1])};
  const LatticeBox box{{{-66, -82, -54}, {66, 82, 54}}, 24};
  const Lattice3 lattice = groupwise_lattice(box);
  // Some lie beyond the object, where neither image has data.
  const std::vector<std::uint32_t> nodes = items_where(lattice.nodes(), [&](std::size_t node) {
    return length(lattice.node_position(node).as<Vector3>()) < 60;
  });
  CHECK(correlation_of(members[0], members[1], box, nodes) > 0.8);
  const auto queue =
      device.open({.extent = {},
                   .table_bytes = table_bytes_to_register_group(box, 2, grids[1].extent.voxels())},
                  SIZE_MAX);
  register_group(*queue, box, nodes, members);

  const auto bits_at = [&](const GroupMember& member, const Vector3& at) {
    const BiasPolynomial& field = member.bias.fields.front();
    const BiasDetail& detail = member.bias.detail.value();
    return std::log2(bias_at(field.frame, field.coefficients, rounded_site(member.to_voxels(at)))) +
           detail.lattice.around(Float3::of(at)).interpolate(detail.bits.data()).value;
  };
  const auto shading_at = [&](const Vector3& at) {
    return bits_at(members[1], at) - bits_at(members[0], at);
  };
  for (const Vector3& point : {Vector3{35, 0, 0}, {0, 40, 0}, {0, -40, 0}, {0, 0, -30}}) {
    const auto in = [&](const GroupMember& member) {
      return member.displacement.view()(Float3::of(point)).as<Vector3>();
    };
    CHECK(length(in(members[1]) - kSize * in(members[0])) < 0.1);
    CHECK(std::abs(shading_at(point) - shading_at({}) - kBitsPerMm * point[1]) < 0.015);
  }
  std::vector<float> numbers;
  for (const GroupMember& member : members) {
    for (const Float3 vector : member.displacement.vectors)
      numbers.insert(numbers.end(), {vector.x, vector.y, vector.z});
    std::ranges::copy(member.bias.detail.value().bits, std::back_inserter(numbers));
  }
  return {numbers, queue->usage()};
}

}  // namespace voxseg::test
