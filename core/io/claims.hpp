// What a header claims is checked here, before anything is allocated for it.
#pragma once

#include <string>

#include "core/io/header.hpp"

namespace voxseg::io {

/// The sizes come as doubles so that no claim, however wild, can overflow.
Extent checked_extent(double x, double y, double z);

/// The number of volumes or of channels.
std::size_t checked_count(double count, const std::string& what);

/// Refuses a grid whose steps are not finite or do not span a volume. An axis of one voxel that has
/// no step gets one of 1 mm, at right angles to the others.
Grid checked_grid(Grid grid);

/// Whether no scanner or microscope has such voxels. Work in millimetres would take very long on
/// them. An axis of one voxel does not count, and neither does one whose spacing is only assumed.
bool has_absurd_spacing(const Geometry& geometry);

/// Refuses those.
void check_spacing(const Geometry& geometry);

/// Refuses a volume that, with `stored_bytes` of it as read from the file, cannot fit in memory.
void require_memory(const Extent& extent, double stored_bytes, std::size_t sample_bytes);

/// Such as "1.5 GiB".
std::string format_bytes(double bytes);

/// The millimetres in a unit of length, as people and programs spell it. NaN if it is not known.
double mm_per_unit(std::string unit);

}  // namespace voxseg::io
