// What the CPU's sweeps share.
//
// Rows of one (y, z) parity are independent, and go to the threads. A voxel's 24 neighbours in
// other rows are known before its row is touched, so these are weighed for a whole block at once;
// only the two neighbours in the row wait for the even x to be decided.
#pragma once

#include "core/cpu/block.hpp"
#include "core/cpu/instruction_set.hpp"
#include "core/schedule/row_colour.hpp"

namespace voxseg::cpu {

/// A block's labels or beliefs with one more on either side: voxel i is at i + 1.
using Strip = std::array<std::uint8_t, kBlockVoxels + 2>;

/// A block of a row.
struct Place {
  std::size_t y;
  std::size_t z;
  Range columns;

  /// The block's voxels in the volume's arrays.
  [[nodiscard]] Range voxels(const Extent& extent) const {
    const std::size_t start = (z * extent.y + y) * extent.x;
    return {start + columns.begin, start + columns.end};
  }
};

/// Whatever lies beyond the volume is 0. An index of -1 has wrapped round, so is beyond.
inline void load_strip(const std::uint8_t* volume, const Extent& extent, Place place,
                       Strip& strip) {
  if (place.y >= extent.y || place.z >= extent.z) return strip.fill(0);
  const std::uint8_t* first = volume + place.voxels(extent).begin;
  const Range columns = place.columns;
  if (columns.size() == kBlockVoxels) {
    std::copy_n(first, kBlockVoxels, &strip[1]);
  } else {
    strip.fill(0);
    std::copy_n(first, columns.size(), &strip[1]);
  }
  strip.front() = columns.begin > 0 ? first[-1] : 0;
  strip.back() = columns.end < extent.x ? first[kBlockVoxels] : 0;
}

/// Two of the eight rows around a block, whose voxels have the weight `level` at the same x, and
/// `aside` at x - 1 and x + 1.
struct RowPair {
  Strip a;
  Strip b;
  std::int16_t level;
  std::int16_t aside;

  [[nodiscard]] bool counts() const { return level != 0 || aside != 0; }

  /// The weighted sum of `value(neighbour)` over voxel i's six neighbours here.
  template <class Sum, class Value>
  [[nodiscard]] auto weigh(std::size_t i, const Value& value) const {
    return level * static_cast<Sum>(value(a[i + 1]) + value(b[i + 1])) +
           aside * static_cast<Sum>(value(a[i]) + value(a[i + 2]) + value(b[i]) + value(b[i + 2]));
  }
};

using OtherRows = std::array<RowPair, 4>;

inline void load_other_rows(const std::uint8_t* volume, const Extent& extent, Place place,
                            NeighbourWeights weights, OtherRows& rows) {
  const auto load = [&](RowPair& pair, Place a, Place b, std::int16_t level, std::int16_t aside) {
    pair.level = level;
    pair.aside = aside;
    if (!pair.counts()) return;
    load_strip(volume, extent, a, pair.a);
    load_strip(volume, extent, b, pair.b);
  };
  const auto [y, z, columns] = place;
  load(rows[0], {y - 1, z, columns}, {y + 1, z, columns}, weights.y, weights.xy);
  load(rows[1], {y, z - 1, columns}, {y, z + 1, columns}, weights.z, weights.xz);
  load(rows[2], {y - 1, z - 1, columns}, {y + 1, z - 1, columns}, weights.yz, weights.xyz);
  load(rows[3], {y - 1, z + 1, columns}, {y + 1, z + 1, columns}, weights.yz, weights.xyz);
}

inline Lanes<std::uint32_t> random_words(const SweepRule rule, Place place) {
  const auto first_quad = static_cast<std::uint32_t>(place.columns.begin / 4);
  Lanes<std::uint32_t> words;
  for (std::uint32_t quad = 0; quad < kBlockVoxels / 4; ++quad) {
    const Words4 four = site_words(rule, first_quad + quad, static_cast<std::uint32_t>(place.y),
                                   static_cast<std::uint32_t>(place.z));
    const std::size_t i = std::size_t{4} * quad;
    words[i] = four.a;
    words[i + 1] = four.b;
    words[i + 2] = four.c;
    words[i + 3] = four.d;
  }
  return words;
}

/// Gives each block of the volume to `Sweeper::sweep_block`, in an order that a sweep allows.
template <class Sweeper>
SweepResult sweep_with(const Voxels& voxels, const TermTable& terms, const SweepRule& rule,
                       InstructionSet set) {
  const Extent extent = voxels.extent;
  const std::size_t rows_per_piece = 1 + kVoxelsPerPiece / 4 / std::max(extent.x, kBlockVoxels);
  SweepResult total;
  for (int colour = 0; colour < kRowColours; ++colour) {
    const RowColour rows(whole(extent), colour);
    const auto parts = map_pieces(rows.count(), rows_per_piece, [&](Range piece) {
      SweepResult part;
      Sweeper sweeper(voxels, terms, rule);
      run_with(set, [&] {
        for (std::size_t row = piece.begin; row < piece.end; ++row) {
          // Right to left: a block's last voxel is odd and must see the next block's first one
          // updated, while that one is even and must see it unchanged.
          for (std::size_t block = divide_up(extent.x, kBlockVoxels); block-- > 0;) {
            const Range columns{block * kBlockVoxels,
                                std::min(extent.x, (block + 1) * kBlockVoxels)};
            part += sweeper.sweep_block({rows.y(row), rows.z(row), columns});
          }
        }
      });
      return part;
    });
    for (const SweepResult& part : parts) total += part;
  }
  return total;
}

}  // namespace voxseg::cpu
