#include "core/io/mask.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/error.hpp"
#include "core/parallel.hpp"

namespace voxseg::io {
namespace {

/// In voxels. Headers written with three decimals stay within it; a half-voxel shift does not.
constexpr double kRounding = 0.1;

/// For each axis of the image, the mask's axis, and whether that runs the other way.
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

bool corners_meet(const Grid& image, const Grid& mask, const AxisOrder& order) {
  for (unsigned corner = 0; corner < 8; ++corner) {
    Vector3 in_image{};
    Vector3 in_mask{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::size_t size = image.extent.axes()[axis];
      if (size != mask.extent.axes()[order.axes[axis]]) return false;
      const auto last = static_cast<double>(size - 1);
      in_image[axis] = (corner >> axis & 1) != 0 ? last : 0;
      in_mask[order.axes[axis]] = order.is_flipped(axis) ? last - in_image[axis] : in_image[axis];
    }
    if (!is_within_rounding(image, image.position(in_image) - mask.position(in_mask))) return false;
  }
  return true;
}

std::optional<AxisOrder> find_order(const Grid& image, const Grid& mask) {
  AxisOrder order{{0, 1, 2}, 0};
  do {
    for (order.flips = 0; order.flips < 8; ++order.flips) {
      if (corners_meet(image, mask, order)) return order;
    }
  } while (std::next_permutation(order.axes.begin(), order.axes.end()));
  return std::nullopt;
}

}  // namespace

void apply_mask(Image& image, const Image& mask) {
  const auto order = find_order(image.grid, mask.grid);
  if (!order) {
    throw input_error("the mask lies on another grid than the image",
                      "Resample it onto the image's grid, by nearest neighbour")
        .followed_by("\n  image: " + to_string(image.grid) + "\n  mask:  " + to_string(mask.grid));
  }
  // Steps backwards wrap round, and the sums wrap back.
  const Extent extent = image.grid.extent;
  const std::array<std::size_t, 3> strides{1, mask.grid.extent.x,
                                           mask.grid.extent.x * mask.grid.extent.y};
  std::array<std::size_t, 3> steps{};
  std::size_t first = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::size_t stride = strides[order->axes[axis]];
    steps[axis] = order->is_flipped(axis) ? 0 - stride : stride;
    if (order->is_flipped(axis)) first += (extent.axes()[axis] - 1) * stride;
  }
  for_pieces(extent.rows(), divide_up(kVoxelsPerPiece, extent.x), [&](Range rows) {
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const std::size_t start = first + row % extent.y * steps[1] + row / extent.y * steps[2];
      for (std::size_t x = 0; x < extent.x; ++x) {
        if (mask.labels[start + x * steps[0]] == kOutside)
          image.labels[row * extent.x + x] = kOutside;
      }
    }
  });
}

}  // namespace voxseg::io
