#pragma once

#include <array>
#include <cstddef>

#include "core/base/grid.hpp"

namespace voxseg {

/// From a voxel to the next along each axis, in voxels. They may be negative.
using Strides = std::array<std::ptrdiff_t, 3>;

/// Copies a volume that lies at these strides from `first`, so that x runs fastest and there are no
/// gaps. A voxel has 1, 2, 4 or 8 bytes.
void copy_strided(const void* first, std::size_t voxel_bytes, const Strides& strides,
                  const Extent& extent, void* into);

}  // namespace voxseg
