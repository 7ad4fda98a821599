// How a GPU holds a volume. The padding is 0, which in labels is outside.
#pragma once

#include <cstdint>

namespace voxseg {

/// Rows are padded to a multiple of this many voxels, so that a thread can load a cell whole.
constexpr unsigned kCellVoxels = 16;

/// Volumes are padded to a multiple of this many, so that a warp can load a tile whole.
constexpr unsigned kTileVoxels = 512;

/// Of a volume of bits. The first voxel has the lowest.
using Word = std::uint64_t;
constexpr unsigned kWordVoxels = 64;

constexpr std::uint64_t row_words(std::uint64_t width) {
  return (width + kWordVoxels - 1) / kWordVoxels;
}

}  // namespace voxseg
