#include "core/device/slabs.hpp"

#include <algorithm>

namespace voxseg {
namespace {

Range widened(Range range, std::size_t size, std::size_t reach) {
  return {range.begin - std::min(range.begin, reach), std::min(range.end + reach, size)};
}

/// The thickness of a part of an axis of `size`, when `room` must hold its halo too.
std::size_t thickness(std::size_t size, std::size_t room, std::size_t reach) {
  return room >= size ? size : room - std::min(room, 2 * reach);
}

}  // namespace

Box with_halo(const Box& box, const Extent& extent, std::size_t reach) {
  return {widened(box.y, extent.y, reach), widened(box.z, extent.z, reach)};
}

std::vector<Box> cut_into_slabs(const Extent& extent, std::size_t most_rows, std::size_t reach) {
  const std::size_t slices =
      std::max<std::size_t>(thickness(extent.z, most_rows / extent.y, reach), 1);
  const std::size_t rows =
      thickness(extent.y, most_rows / std::min(slices + 2 * reach, extent.z), reach);
  std::vector<Box> slabs;
  for (std::size_t z = 0; rows > 0 && z < extent.z; z += slices) {
    for (std::size_t y = 0; y < extent.y; y += rows) {
      slabs.push_back({{y, std::min(y + rows, extent.y)}, {z, std::min(z + slices, extent.z)}});
    }
  }
  return slabs;
}

}  // namespace voxseg
