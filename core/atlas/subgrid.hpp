#pragma once

#include <vector>

#include "core/base/bounds.hpp"
#include "core/math/lattice3.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {

/// Every so many voxels of a grid, centred on it. It gives a search its first samples.
class Subgrid {
 public:
  /// Its nodes are about `spacing` apart, or further where they would be more than `most_nodes`.
  Subgrid(const Grid& grid, double spacing, double most_nodes);

  [[nodiscard]] const std::array<std::size_t, 3>& counts() const { return counts_; }
  /// The voxel of each node, on a device.
  [[nodiscard]] Table<const std::uint64_t> voxels(Queue& queue) const;

  /// A node's place along each axis, counted in nodes.
  [[nodiscard]] Vector3 steps(std::size_t node) const {
    return Float3::at(lattice_.site_of(node)).as<Vector3>();
  }
  [[nodiscard]] Vector3 position(const Vector3& steps) const {
    return grid_.position(indices(steps));
  }
  [[nodiscard]] Vector3 position(std::size_t node) const { return position(steps(node)); }
  /// The volume that so many nodes stand for, in the grid's unit.
  [[nodiscard]] double volume(std::size_t nodes) const;

  /// Turns bounds in nodes into voxel indices. One that reaches an end goes on to the grid's face.
  [[nodiscard]] Bounds in_indices(const Bounds& steps) const;

  /// For each node, the sum of the values within `reach` nodes along every axis.
  [[nodiscard]] std::vector<std::uint16_t> box_sums(std::vector<std::uint16_t> values,
                                                    std::size_t reach) const;

 private:
  [[nodiscard]] Vector3 indices(const Vector3& steps) const {
    Vector3 all{};
    for (std::size_t i = 0; i < 3; ++i)
      all[i] = static_cast<double>(first_[i]) + steps[i] * static_cast<double>(strides_[i]);
    return all;
  }

  Grid grid_;
  std::array<std::size_t, 3> first_{};
  std::array<std::size_t, 3> strides_{};
  std::array<std::size_t, 3> counts_{};
  Lattice3 lattice_{};
};

}  // namespace voxseg
