#pragma once

#include "core/base/affine.hpp"
#include "core/base/bounds.hpp"
#include "core/device/queue.hpp"
#include "core/ops/node_voxels/arithmetic.hpp"

namespace voxseg {

/// `to_lattice` takes a voxel's indices to the lattice's space. `valid` has the indices of the
/// voxels that count.
NodesInScan nodes_in_scan(const Lattice3& lattice, const Affine& to_lattice, const Bounds& valid);

/// Some nodes of a lattice, and the voxel that is nearest to each, on a device.
struct LatticeVoxels {
  Lattice3 lattice;
  Table<const std::uint32_t> nodes;
  Table<const std::uint64_t> voxels;
};

/// The nodes that the scan covers, at `wanted` positions. Those marks are on the host.
LatticeVoxels voxels_at_nodes(Queue& queue, const NodesInScan& nodes, const Extent& extent,
                              MarkedCells wanted = {});

/// The voxels of all the nodes, which the scan must cover.
Table<const std::uint64_t> voxels_at_all_nodes(Queue& queue, const NodesInScan& nodes,
                                               const Extent& extent);

}  // namespace voxseg
