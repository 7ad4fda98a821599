#include "core/schedule/slabs.hpp"

#include <algorithm>

namespace voxseg {
namespace {

Range widened(Range range, std::size_t size) {
  return {range.begin - std::min<std::size_t>(range.begin, 1), std::min(range.end + 1, size)};
}

/// The thickness of a part of an axis of `size`, when `room` must hold its halo too.
std::size_t thickness(std::size_t size, std::size_t room) {
  return room >= size ? size : room - std::min<std::size_t>(room, 2);
}

}  // namespace

Box with_halo(const Box& box, const Extent& extent) {
  return {widened(box.y, extent.y), widened(box.z, extent.z)};
}

std::vector<Box> cut_into_slabs(const Extent& extent, std::size_t most_rows) {
  const std::size_t slices = std::max<std::size_t>(thickness(extent.z, most_rows / extent.y), 1);
  const std::size_t rows = thickness(extent.y, most_rows / std::min(slices + 2, extent.z));
  std::vector<Box> slabs;
  for (std::size_t z = 0; rows > 0 && z < extent.z; z += slices) {
    for (std::size_t y = 0; y < extent.y; y += rows) {
      slabs.push_back({{y, std::min(y + rows, extent.y)}, {z, std::min(z + slices, extent.z)}});
    }
  }
  return slabs;
}

std::vector<Range> colour_phases(const std::vector<Box>& slabs, const Extent& extent) {
  if (slabs.size() == 1) return {{0, 4}};
  if (slabs.front().y.size() == extent.y) return {{0, 2}, {2, 4}};
  return {{0, 1}, {1, 2}, {2, 3}, {3, 4}};
}

}  // namespace voxseg
