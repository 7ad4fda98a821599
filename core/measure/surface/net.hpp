// Which vertices a class's surface has, and how they are joined. That follows from the labels
// alone.
//
// The lattice has a node at each voxel's centre, and a vertex on each edge from the class to
// anything else. A vertex never leaves its edge, so no two meet. Two more layers of nodes surround
// the grid: one repeats the outermost voxels, and one is outside. Both are squeezed against the
// grid's faces, so that a class which reaches these gets a flat cap with a sharp rim.
#pragma once

#include <algorithm>
#include <span>

#include "core/base/grid.hpp"
#include "core/base/mesh.hpp"
#include "core/math/label.hpp"
#include "core/measure/surface/cube_cases.hpp"

namespace voxseg::surface {

/// The node of the first voxel, along each axis.
constexpr std::uint32_t kFirstNode = 2;

/// The part of an edge, at either end, that its vertex keeps clear of. The octahedron around a
/// single voxel needs 0.91 of its edges for that voxel's volume.
constexpr float kClearance = 0.04F;

/// The edge that a vertex lies on.
struct Crossing {
  /// At its lower end.
  std::array<std::uint32_t, 3> node;
  std::uint8_t axis;
  /// 1 if that end is inside, and else -1.
  std::int8_t outward;
  bool is_on_cap;
};

/// A vertex's neighbours in the four squares around its edge. See `Segment`.
struct Links {
  std::array<std::uint32_t, 4> vertices;
  std::array<Turn, 4> turns;
};

struct Net {
  Extent extent;
  Buffer<Crossing> crossings;
  Buffer<Links> links = {};
  /// Each link's `Segment::deficit`.
  Buffer<std::array<std::int16_t, 4>> deficits = {};
  Buffer<Mesh::Face> faces = {};

  /// The index along an axis of the voxel that a node stands for.
  [[nodiscard]] std::size_t voxel_at(std::size_t axis, std::size_t node) const {
    return std::clamp<std::size_t>(node, kFirstNode, extent.axes()[axis] + 1) - kFirstNode;
  }

  /// Its sum over a closed surface is the number of voxels within, as each run of them along x
  /// begins and ends at a vertex.
  [[nodiscard]] double voxels_behind(std::size_t vertex) const {
    const auto& [node, axis, outward, is_on_cap] = crossings[vertex];
    if (voxel_at(1, node[1]) + kFirstNode != node[1] ||
        voxel_at(2, node[2]) + kFirstNode != node[2])
      return 0;
    // A branch on the axis could not be foreseen.
    return static_cast<double>(
        std::clamp<std::int64_t>(node[0], 1, static_cast<std::int64_t>(extent.x) + 1) * outward *
        (axis == 0 ? 1 : 0));
  }
};

/// Throws an input error if the memory cannot hold it.
Net net_around(const Extent& extent, std::span<const Label> labels, Label inside);

}  // namespace voxseg::surface
