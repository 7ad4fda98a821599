// From the nodes of a lattice to the voxels of a scan that are nearest to them.
#pragma once

#include "core/math/lattice3.hpp"
#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// A set of positions: those whose nearest node is marked.
struct MarkedCells {
  Lattice3 lattice;
  /// One for each node. Null stands for all of space.
  const std::uint8_t* marks;

  [[nodiscard]] VOXSEG_HOST_DEVICE bool holds(Float3 position) const {
    if (marks == nullptr) return true;
    const Float3 at = lattice.inverse_spacing * (position - lattice.origin) + Float3{0.5, 0.5, 0.5};
    return is_between(at, {}, Float3::at(lattice.size)) && marks[lattice.node(whole_part(at))] != 0;
  }
};

/// Where the nodes lie in a scan.
struct NodesInScan {
  Lattice3 lattice;
  /// From a position to voxel indices that count from the first voxel's corner, so that their whole
  /// parts are the nearest voxel's.
  FloatAffine to_indices;
  /// The box of the voxels that count, in those indices.
  Float3 low;
  Float3 high;

  [[nodiscard]] VOXSEG_HOST_DEVICE bool covers(Float3 position) const {
    return is_between(to_indices(position), low, high);
  }
};

/// A test for `MarkIndices`.
struct IsNodeWanted {
  static constexpr double kSteps = 400;

  NodesInScan nodes;
  MarkedCells wanted;

  VOXSEG_HOST_DEVICE bool operator()(std::uint32_t node) const {
    const Float3 position = nodes.lattice.node_position(node);
    return wanted.holds(position) && nodes.covers(position);
  }
};

/// An item is a node that the scan covers.
struct NumberVoxels : OverItems {
  static constexpr const char* kName = "placing samples";

  NodesInScan nodes;
  /// Null for all the nodes.
  const std::uint32_t* listed;
  /// The scan's extent.
  Site size;
  std::uint64_t* voxels;

  [[nodiscard]] static Cost cost() { return {500, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    const auto node = listed != nullptr ? listed[item] : static_cast<std::uint32_t>(item);
    voxels[item] =
        unpadded(size).index(whole_part(nodes.to_indices(nodes.lattice.node_position(node))));
  }
};

}  // namespace voxseg
