// A class's closed, smooth surface, with the volume of its voxels. The labels decide how it is
// joined (net.hpp), the fractions and the smoothing where it lies (smoothing.hpp), and each of its
// connected parts then gets its volume back (shells.hpp).
#pragma once

#include <span>

#include "core/base/grid.hpp"
#include "core/base/mesh.hpp"
#include "core/math/label.hpp"

namespace voxseg {

/// About what making and holding the surfaces of all classes takes on the host, for each voxel.
/// Heads and CTs took 17 to 40, the more the coarser they were.
constexpr std::size_t kSurfaceVoxelBytes = 32;

/// Throws an input error if single precision cannot keep a surface's vertices apart on this grid.
void check_grid_for_surfaces(const Grid& grid);

/// Around the voxels whose label is `inside`. `fractions` is that class's volume of them, or empty.
Mesh surface_of(const Grid& grid, std::span<const Label> labels, Label inside,
                std::span<const float> fractions);

}  // namespace voxseg
