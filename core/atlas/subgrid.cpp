#include "core/atlas/subgrid.hpp"

namespace voxseg {

Subgrid::Subgrid(const Grid& grid, double spacing, double most_nodes) : grid_(grid) {
  const auto sizes = grid.extent.axes();
  do {
    for (std::size_t i = 0; i < 3; ++i) {
      // Adding less than a half keeps a ratio such as 2.5 on one side, however it was rounded.
      strides_[i] = static_cast<std::size_t>(
          std::clamp(spacing / grid.spacing()[i] + 0.45, 1.0, static_cast<double>(sizes[i])));
      counts_[i] = divide_up(sizes[i], strides_[i]);
      first_[i] = (sizes[i] - 1) % strides_[i] / 2;
    }
    spacing *= 1.1;
  } while (static_cast<double>(counts_[0] * counts_[1] * counts_[2]) > most_nodes);
  lattice_ = Lattice3::of(counts_, Vector3{}, 1);
}

Vector3 Subgrid::indices(const Vector3& steps) const {
  Vector3 all{};
  for (std::size_t i = 0; i < 3; ++i)
    all[i] = static_cast<double>(first_[i]) + steps[i] * static_cast<double>(strides_[i]);
  return all;
}

VoxelList Subgrid::voxels() const {
  return map_items(lattice_.nodes(), [&](std::size_t node) -> std::uint64_t {
    const Site site = lattice_.site_of(node);
    const auto at = [&](std::size_t axis, std::int32_t i) {
      return first_[axis] + i * strides_[axis];
    };
    return (at(2, site.z) * grid_.extent.y + at(1, site.y)) * grid_.extent.x + at(0, site.x);
  });
}

double Subgrid::volume(std::size_t nodes) const {
  return static_cast<double>(nodes * strides_[0] * strides_[1] * strides_[2]) *
         grid_.voxel_volume_mm3();
}

Bounds Subgrid::in_indices(const Bounds& steps) const {
  Bounds all{indices(steps.low), indices(steps.high)};
  for (std::size_t i = 0; i < 3; ++i) {
    if (steps.low[i] == 0) all.low[i] = 0;
    if (steps.high[i] == static_cast<double>(counts_[i] - 1))
      all.high[i] = static_cast<double>(grid_.extent.axes()[i] - 1);
  }
  return all;
}

std::vector<std::uint16_t> Subgrid::box_sums(std::vector<std::uint16_t> values,
                                             std::size_t reach) const {
  std::size_t stride = 1;
  for (const std::size_t size : counts_) {
    std::vector<std::uint16_t> sums = values;
    for (std::size_t start = 0; start < values.size(); start += stride * size) {
      for (std::size_t away = stride; away <= reach * stride; away += stride) {
        for (std::size_t i = start; i + away < start + stride * size; ++i)
          sums[i] += values[i + away];
        for (std::size_t i = start; i + away < start + stride * size; ++i)
          sums[i + away] += values[i];
      }
    }
    values = std::move(sums);
    stride *= size;
  }
  return values;
}

}  // namespace voxseg
