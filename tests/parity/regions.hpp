// Checks of regions, parts and filters against plain loops, which hold for every device.
#pragma once

#include "core/device/device.hpp"

namespace voxseg::test {

enum class Pattern { sparse, half, dense, blobs, spiral, comb };

/// Sizes that end inside a word, have one or several words a row, or an axis of one voxel.
std::vector<Extent> region_extents();

/// 1 where the pattern has a voxel, and else 2.
std::vector<Label> draw_pattern(const Extent& extent, Pattern pattern);

/// With each pattern. Returns what the device was asked for the last.
Usage check_regions(Device& device, const Extent& extent);

}  // namespace voxseg::test
