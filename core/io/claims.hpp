// What a header claims is checked here, before anything is allocated for it.
#pragma once

#include <string>

#include "core/base/grid.hpp"

namespace voxseg::io {

/// The sizes come as doubles so that no claim, however wild, can overflow.
Extent checked_extent(double x, double y, double z);

/// The number of volumes or of channels.
std::size_t checked_count(double count, const std::string& what);

/// Refuses a grid whose steps are not finite or do not span a volume. An axis of one voxel that has
/// no step gets one of 1 mm, at right angles to the others.
Grid checked_grid(Grid grid);

}  // namespace voxseg::io
