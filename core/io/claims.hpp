// What a header claims is checked here, before anything is allocated for it.
#pragma once

#include <string>

#include "core/grid.hpp"

namespace voxseg::io {

/// Of volumes times channels in one file.
constexpr std::size_t kMaxPlanes = std::size_t{1} << 20;

/// The sizes come as doubles so that no claim, however wild, can overflow.
Extent checked_extent(double x, double y, double z);

/// The number of volumes or of channels.
std::size_t checked_count(double count, const std::string& what);

/// Refuses a grid whose steps are not finite or do not span a volume. An axis of one voxel that has
/// no step gets one of 1 mm, at right angles to the others.
Grid checked_grid(Grid grid);

/// The bytes that this process may have.
double memory_limit();

/// Refuses a volume that, with `stored_bytes` of it as read from the file, cannot fit in memory.
void require_memory(const Extent& extent, double stored_bytes, std::size_t sample_bytes);

/// Such as "1.5 GiB".
std::string format_bytes(double bytes);

}  // namespace voxseg::io
