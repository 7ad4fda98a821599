// How a card holds a volume. The padding is 0, which in labels is outside.
#pragma once

namespace voxseg {

/// Rows are padded to a multiple of this many voxels, so that a thread can load a cell whole.
constexpr unsigned kCellVoxels = 16;

/// Volumes are padded to a multiple of this many, so that a warp can load a tile whole.
constexpr unsigned kTileVoxels = 512;

}  // namespace voxseg
