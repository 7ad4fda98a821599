// Copies of a block of a row and of the rows around it, in which no loop need test for an edge.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "core/base/grid.hpp"
#include "core/ops/passes/lanes.hpp"
#include "core/ops/sweep/random_words.hpp"

namespace voxseg::cpu {

/// A block's labels or beliefs with one more on either side: voxel i is at i + 1.
using PaddedRow = std::array<std::uint8_t, kBlockVoxels + 2>;

/// A block of a row. It starts at a multiple of 4.
struct Place {
  std::size_t y;
  std::size_t z;
  Range columns;

  /// The block's voxels in the volume's arrays.
  [[nodiscard]] Range voxels(const Extent& extent) const {
    const std::size_t start = (z * extent.y + y) * extent.x;
    return {start + columns.begin, start + columns.end};
  }
  [[nodiscard]] FirstQuad first_quad() const {
    return {static_cast<std::uint32_t>(columns.begin / 4), static_cast<std::uint32_t>(y),
            static_cast<std::uint32_t>(z)};
  }
};

/// Whatever lies beyond the volume is 0. An index of -1 has wrapped round, so is beyond. The rest
/// of a short block's copy is left as it was.
inline void load_row(const std::uint8_t* volume, const Extent& extent, Place place,
                     PaddedRow& row) {
  if (place.y >= extent.y || place.z >= extent.z) return row.fill(0);
  const std::uint8_t* first = volume + place.voxels(extent).begin;
  const Range columns = place.columns;
  row.front() = columns.begin > 0 ? first[-1] : 0;
  row[columns.size() + 1] = columns.end < extent.x ? first[columns.size()] : 0;
  copy_bytes(first, columns.size(), &row[1]);
}

/// The same, but the lanes past the end of a short block are outside.
inline void load_whole_chunks(const Label* volume, const Extent& extent, Place place,
                              PaddedRow& row) {
  std::fill_n(&row[UsedLanes(place.columns.size()).size() + 2 - kChunkVoxels], kChunkVoxels,
              kOutside);
  load_row(volume, extent, place, row);
}

/// The eight rows around a block.
class OtherRows {
 public:
  explicit OtherRows(NeighbourWeights weights) : weights_(weights) {}

  void load(const std::uint8_t* volume, const Extent& extent, Place place) {
    const auto [y, z, columns] = place;
    for (std::size_t side = 0; side < 2; ++side) {
      load_row(volume, extent, {y + 2 * side - 1, z, columns}, in_y_[side]);
      load_row(volume, extent, {y, z + 2 * side - 1, columns}, in_z_[side]);
      if (!has_diagonals()) continue;
      load_row(volume, extent, {y - 1, z + 2 * side - 1, columns}, in_yz_[side]);
      load_row(volume, extent, {y + 1, z + 2 * side - 1, columns}, in_yz_[side + 2]);
    }
  }

  /// Sets each lane i to the weighted sum of `value(i, neighbour)` over its neighbours here. Eight
  /// values must fit a `Few`.
  template <class Few, class Sum, class Value>
  void weigh(UsedLanes lanes, const Value& value, Lanes<Sum>& sums) const {
    const NeighbourWeights weights = weights_;
    for (const std::size_t i : lanes) sums[i] = static_cast<Sum>(faces<Few>(weights, i, value));
    if (!has_diagonals()) return;
    for (const std::size_t i : lanes)
      sums[i] = static_cast<Sum>(sums[i] + diagonals<Few>(weights, i, value));
  }

  /// The same for one lane.
  template <class Value>
  [[nodiscard]] int weigh(std::size_t i, const Value& value) const {
    return faces<int>(weights_, i, value) + diagonals<int>(weights_, i, value);
  }

 private:
  [[nodiscard]] bool has_diagonals() const {
    return (weights_.xy | weights_.xz | weights_.yz | weights_.xyz) != 0;
  }

  /// Over the rows' voxels at lane i's own x, or on both sides of it.
  template <class Few, bool kIsAside, std::size_t kRows, class Value>
  static Few sum_of(const std::array<PaddedRow, kRows>& rows, std::size_t i, const Value& value) {
    Few sum = 0;
    VOXSEG_UNROLL
    for (const PaddedRow& row : rows) {
      sum = static_cast<Few>(sum + value(i, row[kIsAside ? i : i + 1]));
      if (kIsAside) sum = static_cast<Few>(sum + value(i, row[i + 2]));
    }
    return sum;
  }

  template <class Few, class Value>
  [[nodiscard]] int faces(NeighbourWeights weights, std::size_t i, const Value& value) const {
    return weights.y * sum_of<Few, false>(in_y_, i, value) +
           weights.z * sum_of<Few, false>(in_z_, i, value);
  }

  template <class Few, class Value>
  [[nodiscard]] int diagonals(NeighbourWeights weights, std::size_t i, const Value& value) const {
    return weights.xy * sum_of<Few, true>(in_y_, i, value) +
           weights.xz * sum_of<Few, true>(in_z_, i, value) +
           weights.yz * sum_of<Few, false>(in_yz_, i, value) +
           weights.xyz * sum_of<Few, true>(in_yz_, i, value);
  }

  NeighbourWeights weights_;
  std::array<PaddedRow, 2> in_y_{};
  std::array<PaddedRow, 2> in_z_{};
  std::array<PaddedRow, 4> in_yz_{};
};

/// From a multiple of 8 up to the row's last voxel that is inside. The rest of it is outside.
inline Range inside_columns(std::span<const Label> row) {
  const auto is_empty = [&](std::size_t at) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, &row[at], sizeof(eight));
    return eight == 0;
  };
  Range columns{0, row.size()};
  while (columns.size() >= 8 && is_empty(columns.begin)) columns.begin += 8;
  while (columns.size() >= 8 && is_empty(columns.end - 8)) columns.end -= 8;
  while (columns.size() > 0 && row[columns.end - 1] == kOutside) --columns.end;
  return columns;
}

/// Calls `visit(place)` for the blocks that cover what is inside of a row, from right to left.
template <class Visit>
void for_blocks_of_row(std::span<const Label> labels, const Extent& extent, std::size_t y,
                       std::size_t z, const Visit& visit) {
  const Range inside = inside_columns(labels.subspan((z * extent.y + y) * extent.x, extent.x));
  for (std::size_t block = divide_up(inside.size(), kBlockVoxels); block-- > 0;) {
    const std::size_t begin = inside.begin + block * kBlockVoxels;
    visit(Place{y, z, {begin, std::min(inside.end, begin + kBlockVoxels)}});
  }
}

}  // namespace voxseg::cpu
