// A shell is a connected part of a surface: around a component of the class, or around a cavity in
// one. Each is moved along its normals until it encloses the volume of its own voxels.
#pragma once

#include <cmath>

#include "core/math/portable.hpp"
#include "core/measure/surface/smoothing.hpp"

namespace voxseg::surface {

struct ShellNumbers {
  Buffer<std::uint32_t> of_vertices;
  std::size_t count = 0;
};

/// In the order of their first vertices. It needs the net's links.
ShellNumbers number_shells(const Net& net);

/// A shell, and the whole surface, may keep a difference of up to `slack` times its voxels' volume.
void restore_volumes(const Net& net, ShellNumbers shells, double slack,
                     std::span<Placement> placements);

/// Where the vertex lies, in the indices of the voxels.
inline Vector3 index_of(const Net& net, std::size_t vertex, float height) {
  static constexpr std::array<Vector3, 3> kUnits{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  const Crossing& crossing = net.crossings[vertex];
  const std::array<std::size_t, 3> sizes{net.extent.x, net.extent.y, net.extent.z};
  Vector3 index{};
  VOXSEG_UNROLL
  for (std::size_t axis = 0; axis < 3; ++axis) {
    // A branch on the axis could not be foreseen.
    const double own = static_cast<double>(crossing.node[axis]) - kFirstNode +
                       kUnits[crossing.axis][axis] * height;
    const auto last = static_cast<double>(static_cast<std::int64_t>(sizes[axis]) - 1);
    index[axis] = own;
    if (own >= 0 && own <= last) continue;
    // The repeated layer lies just within the grid's face, and a cap on it.
    const double within = own < 0 ? 0 : last;
    const double beyond = own - within;
    index[axis] = within + (std::abs(beyond) > 1 ? std::copysign(0.5, beyond)
                                                 : beyond * (0.5 - double{kClearance} / 2));
  }
  return index;
}

}  // namespace voxseg::surface
