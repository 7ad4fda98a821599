// The weights of the rows around one, packed for dot products of bytes.
#pragma once

#include "core/math/site_update.hpp"

namespace voxseg::cuda {

/// One x in the eight other rows: groups of labels, or their weights a byte each. The faces are
/// y - 1, y + 1, z - 1 and z + 1; the diagonals are y - 1 and y + 1 at z - 1, then at z + 1.
struct Column {
  std::uint32_t faces;
  std::uint32_t diagonals;
};

/// On which sides a row has another.
struct Sides {
  bool y_before = true;
  bool y_after = true;
  bool z_before = true;
  bool z_after = true;
};

struct RowWeights {
  /// The column at a voxel's own x, and those at x - 1 and x + 1.
  Column level;
  Column aside;
  /// The two neighbours in the row, in the first and the third byte.
  std::uint32_t in_row;
  std::uint32_t total;
  /// `level` and `aside` for the pairs of opposite rows: along y, along z, and the two diagonals.
  std::uint32_t level_pairs;
  std::uint32_t aside_pairs;
};

VOXSEG_HOST_DEVICE RowWeights row_weights(NeighbourWeights w, Sides sides) {
  const std::uint32_t ys = (sides.y_before ? 0x01U : 0) | (sides.y_after ? 0x0100U : 0);
  const std::uint32_t zs = (sides.z_before ? 0x010000U : 0) | (sides.z_after ? 0x01000000U : 0);
  const std::uint32_t diagonals = (sides.z_before ? ys : 0) | (sides.z_after ? ys << 16 : 0);
  const std::uint32_t y_rows = (sides.y_before ? 1U : 0) + (sides.y_after ? 1U : 0);
  const std::uint32_t z_rows = (sides.z_before ? 1U : 0) + (sides.z_after ? 1U : 0);
  return {{ys * w.y + zs * w.z, diagonals * w.yz},
          {ys * w.xy + zs * w.xz, diagonals * w.xyz},
          0x010001U * w.x,
          2U * w.x + y_rows * (w.y + 2U * w.xy) + z_rows * (w.z + 2U * w.xz) +
              y_rows * z_rows * (w.yz + 2U * w.xyz),
          w.y + 0x0100U * w.z + 0x01010000U * w.yz,
          w.xy + 0x0100U * w.xz + 0x01010000U * w.xyz};
}

}  // namespace voxseg::cuda
