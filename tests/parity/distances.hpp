// Checks of distances, thicknesses and convex hulls, which hold for every device.
#pragma once

#include "core/device/device.hpp"

namespace voxseg::test {

/// Those of `region_extents`, and lines along each axis that a GPU takes in several rounds.
std::vector<Extent> distance_extents();

/// A distance is that to the nearest voxel of all. Returns the distances and the local thicknesses
/// of some patterns.
std::vector<float> check_distances(Device& device, const Extent& extent);

/// The hull of a polytope's corners is the polytope.
void check_hulls(Device& device);

}  // namespace voxseg::test
