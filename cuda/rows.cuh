// What the GPU's sweeps share: where a row lies, and the weights of the rows around it.
#pragma once

#include "cuda/warp.cuh"

namespace voxseg::cuda {

constexpr unsigned kOtherRows = 8;

/// One x in the eight other rows: groups of labels, or their weights a byte each. The faces are
/// y - 1, y + 1, z - 1 and z + 1; the diagonals are y - 1 and y + 1 at z - 1, then at z + 1.
struct Column {
  std::uint32_t faces;
  std::uint32_t diagonals;
};

/// The steps in memory to the rows on either side. At the volume's edge the step is 0, and the row
/// that it leads to has no weight, so that no load needs a condition.
struct Steps {
  std::int32_t y_before;
  std::int32_t y_after;
  std::int64_t z_before;
  std::int64_t z_after;

  /// `other` counts the rows in a Column's order.
  template <class Labels>
  __device__ Labels load(const Label* own, unsigned other) const {
    if (other == 2 || other == 4 || other == 5) own += z_before;
    if (other == 3 || other >= 6) own += z_after;
    if (other < 2 || other >= 4) own += other % 2 == 0 ? y_before : y_after;
    return *reinterpret_cast<const Labels*>(own);
  }
};

struct Row {
  /// Lanes that have no row repeat another's loads, and change nothing.
  bool exists;
  /// In the whole volume.
  std::uint32_t y;
  std::uint32_t z;
  std::uint64_t start;
  Steps steps;
  /// The weights of the column at a voxel's own x, of those at x - 1 and x + 1, and of the two
  /// neighbours in the row, in its first and third byte.
  Column level;
  Column aside;
  std::uint32_t in_row;
  std::uint32_t total_weight;
};

/// Sets the steps and the weights. A slab's halo is never updated, so a row at its edge is at the
/// volume's.
__device__ inline void find_neighbours(const SweepArguments& arguments, std::uint32_t y,
                                       std::uint32_t z, Row& row) {
  const auto pitch = static_cast<std::int32_t>(arguments.pitch);
  const std::int64_t slice = std::int64_t{pitch} * arguments.height;
  const bool y_before = y > 0;
  const bool y_after = y + 1 < arguments.height;
  const bool z_before = z > 0;
  const bool z_after = z + 1 < arguments.depth;
  row.steps = {y_before ? -pitch : 0, y_after ? pitch : 0, z_before ? -slice : 0,
               z_after ? slice : 0};
  const std::uint32_t ys = (y_before ? 0x01 : 0) | (y_after ? 0x0100 : 0);
  const std::uint32_t zs = (z_before ? 0x010000 : 0) | (z_after ? 0x01000000 : 0);
  const std::uint32_t diagonals = (z_before ? ys : 0) | (z_after ? ys << 16 : 0);
  const NeighbourWeights w = arguments.rule.weights;
  row.level = {ys * w.y + zs * w.z, diagonals * w.yz};
  row.aside = {ys * w.xy + zs * w.xz, diagonals * w.xyz};
  row.in_row = 0x010001 * w.x;
  row.total_weight =
      __dp4a(row.level.faces, kEachByte, __dp4a(row.level.diagonals, kEachByte, 2U * w.x)) +
      2 * __dp4a(row.aside.faces, kEachByte, __dp4a(row.aside.diagonals, kEachByte, 0U));
}

/// Calls `visit(Row)` in every lane, for each row of its strips in turn.
template <class Visit>
__device__ void for_rows(const SweepArguments& arguments, const Visit& visit) {
  const Strips& strips = arguments.strips;
  const std::uint32_t block_strips = kBlockThreads >> arguments.log2_row_lanes;
  const std::uint32_t last_y = arguments.height - 1;
  for (std::uint32_t first = arguments.first_strip + blockIdx.x * block_strips;
       first < arguments.end_strip; first += gridDim.x * block_strips) {
    const std::uint32_t own = first + (threadIdx.x >> arguments.log2_row_lanes);
    const std::uint32_t strip = min(own, arguments.end_strip - 1);
    const std::uint32_t first_y = strips.y(strip);
    const std::uint32_t z = strips.z(strip);
    const std::uint64_t slice_start = std::uint64_t{z} * arguments.height * arguments.pitch;
    Row row;
    row.z = arguments.slab_z + z;
    std::uint32_t turn = 0;
    do {
      const std::uint32_t wanted_y = first_y + strips.offset(turn);
      const std::uint32_t y = min(wanted_y, last_y);
      // A strip has the first row only if that is all of it.
      if (turn == 0 || first_y + strips.rows_each > last_y) find_neighbours(arguments, y, z, row);
      row.exists = own == strip && y == wanted_y;
      row.y = arguments.slab_y + y;
      row.start = slice_start + std::uint64_t{y} * arguments.pitch;
      visit(row);
    } while (++turn < strips.rows_each);
  }
}

__device__ inline std::uint32_t word_of(const Words4& words, unsigned word) {
  return word_of(make_uint4(words.a, words.b, words.c, words.d), word);
}

/// A thread's part of a SweepResult.
class SweepTally {
 public:
  __device__ void add(std::uint32_t changed, std::int32_t discord) {
    changed_ += changed;
    discord_ += widen(discord);
  }

  /// Every lane must call it.
  __device__ void flush(Counter* counters) const {
    add_for_warp(counters[kTotalCounter], changed_);
    add_for_warp(counters[kDiscordCounter], discord_);
  }

 private:
  std::uint32_t changed_ = 0;
  Counter discord_ = 0;
};

}  // namespace voxseg::cuda
