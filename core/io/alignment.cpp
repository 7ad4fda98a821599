#include "core/io/alignment.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "core/base/error.hpp"
#include "core/base/strided_copy.hpp"

namespace voxseg::io {
namespace {

/// In voxels. Headers written with three decimals stay within it; a half-voxel shift does not.
constexpr double kRounding = 0.1;

/// For each axis of the image, the other's axis, and whether that runs the other way.
struct AxisOrder {
  std::array<std::size_t, 3> axes;
  unsigned flips;

  [[nodiscard]] bool is_flipped(std::size_t axis) const { return (flips >> axis & 1) != 0; }
};

bool is_within_rounding(const Grid& grid, const Vector3& displacement) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Vector3 across = cross(grid.steps[(axis + 1) % 3], grid.steps[(axis + 2) % 3]);
    if (std::abs(dot(across, displacement)) > kRounding * grid.voxel_volume_mm3()) return false;
  }
  return true;
}

bool corners_meet(const Grid& image, const Grid& other, const AxisOrder& order) {
  for (unsigned corner = 0; corner < 8; ++corner) {
    Vector3 in_image{};
    Vector3 in_other{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::size_t size = image.extent.axes()[axis];
      if (size != other.extent.axes()[order.axes[axis]]) return false;
      const auto last = static_cast<double>(size - 1);
      in_image[axis] = (corner >> axis & 1) != 0 ? last : 0;
      in_other[order.axes[axis]] = order.is_flipped(axis) ? last - in_image[axis] : in_image[axis];
    }
    if (!is_within_rounding(image, image.position(in_image) - other.position(in_other)))
      return false;
  }
  return true;
}

std::optional<AxisOrder> find_order(const Geometry& image, const Geometry& other) {
  AxisOrder order{{0, 1, 2}, 0};
  // Two arrays without a place can only be paired index by index.
  if (!image.is_placed && !other.is_placed && image.grid.extent == other.grid.extent) return order;
  do {
    for (order.flips = 0; order.flips < 8; ++order.flips) {
      if (corners_meet(image.grid, other.grid, order)) return order;
    }
  } while (std::next_permutation(order.axes.begin(), order.axes.end()));
  return std::nullopt;
}

}  // namespace

bool share_a_grid(const Geometry& image, const Geometry& other) {
  return find_order(image, other).has_value();
}

Alignment::Alignment(const Geometry& image, const Geometry& other, const std::string& role,
                     const std::string& image_role)
    : extent_(image.grid.extent) {
  const Extent extent = other.grid.extent;
  const auto order = find_order(image, other);
  if (!order) {
    const char* remedy = image_role == "image" ? "If both headers are right, add --resample"
                                               : "Resample it onto that grid";
    if (image.is_placed != other.is_placed)
      remedy = "Only one of them states a place: save the other with the same header";
    throw input_error("the " + role + " lies on another grid than the " + image_role, remedy)
        .followed_by("\n  " + image_role + ": " + to_string(image.grid) + "\n  " + role + ": " +
                     to_string(other.grid));
  }
  only_flips_ = std::ranges::is_sorted(order->axes);
  const std::array<std::size_t, 3> strides{1, extent.x, extent.x * extent.y};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::size_t stride = strides[order->axes[axis]];
    steps_[axis] = order->is_flipped(axis) ? 0 - stride : stride;
    if (order->is_flipped(axis)) first_ += (extent_.axes()[axis] - 1) * stride;
  }
}

void Alignment::copy(const void* other, std::size_t voxel_bytes, void* into) const {
  copy_strided(static_cast<const char*>(other) + first_ * voxel_bytes, voxel_bytes,
               std::bit_cast<Strides>(steps_), extent_, into);
}

}  // namespace voxseg::io
