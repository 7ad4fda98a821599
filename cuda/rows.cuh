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
  /// Lanes beyond the launch's last row repeat its loads, and change nothing.
  bool exists;
  /// In the whole volume.
  std::uint32_t y;
  std::uint32_t z;
  std::uint64_t start;
  Steps steps;
  /// The weights of the column at a voxel's own x, of those at x - 1 and x + 1, and of the two
  /// neighbours in the row.
  Column level;
  Column aside;
  std::uint32_t in_row;
  std::uint32_t total_weight;
};

__device__ inline Row find_row(const SweepArguments& arguments, std::uint32_t ordinal) {
  Row row;
  row.exists = ordinal < arguments.rows;
  const std::uint32_t from_slice_start = arguments.skipped_rows + min(ordinal, arguments.rows - 1);
  const std::uint32_t y = arguments.first_y + 2 * (from_slice_start % arguments.rows_per_slice);
  const std::uint32_t z = arguments.first_z + 2 * (from_slice_start / arguments.rows_per_slice);
  row.y = arguments.slab_y + y;
  row.z = arguments.slab_z + z;
  const auto pitch = static_cast<std::int32_t>(arguments.pitch);
  const std::int64_t slice = std::int64_t{pitch} * arguments.height;
  row.start = z * slice + std::uint64_t{y} * arguments.pitch;

  // A slab's halo is never updated, so a row at its edge is at the volume's.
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
  row.in_row = 0x0101 * w.x;
  row.total_weight =
      __dp4a(row.level.faces, kEachByte, __dp4a(row.level.diagonals, kEachByte, 2U * w.x)) +
      2 * __dp4a(row.aside.faces, kEachByte, __dp4a(row.aside.diagonals, kEachByte, 0U));
  return row;
}

__device__ inline std::uint32_t word_of(const uint4& cell, unsigned word) {
  return word == 0 ? cell.x : word == 1 ? cell.y : word == 2 ? cell.z : cell.w;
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
