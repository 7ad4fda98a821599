// What the CPU's sweeps share.
//
// Slices of one parity are independent, and so are a slice's rows of one parity. A thread takes a
// band of a slice's rows, and does each odd row as soon as both even rows beside it are done, so
// that it streams through memory: a sweep reads each sample once and each label three times. A
// voxel's 24 neighbours in other rows are known before its row is touched, so these are weighed for
// a whole block at once; only the two neighbours in the row wait for the even x to be decided.
#pragma once

#include <cstring>

#include "core/cpu/block.hpp"
#include "core/cpu/passes.hpp"
#include "core/cpu/random_words.hpp"

namespace voxseg::cpu {

/// A block's labels or beliefs with one more on either side: voxel i is at i + 1.
using Strip = std::array<std::uint8_t, kBlockVoxels + 2>;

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
/// of a short block's strip is left as it was.
inline void load_strip(const std::uint8_t* volume, const Extent& extent, Place place,
                       Strip& strip) {
  if (place.y >= extent.y || place.z >= extent.z) return strip.fill(0);
  const std::uint8_t* first = volume + place.voxels(extent).begin;
  const Range columns = place.columns;
  strip.front() = columns.begin > 0 ? first[-1] : 0;
  strip[columns.size() + 1] = columns.end < extent.x ? first[columns.size()] : 0;
  copy_bytes(first, columns.size(), &strip[1]);
}

/// The eight rows around a block.
class OtherRows {
 public:
  explicit OtherRows(NeighbourWeights weights) : weights_(weights) {}

  void load(const std::uint8_t* volume, const Extent& extent, Place place) {
    const auto [y, z, columns] = place;
    for (std::size_t side = 0; side < 2; ++side) {
      load_strip(volume, extent, {y + 2 * side - 1, z, columns}, in_y_[side]);
      load_strip(volume, extent, {y, z + 2 * side - 1, columns}, in_z_[side]);
      if (!has_diagonals()) continue;
      load_strip(volume, extent, {y - 1, z + 2 * side - 1, columns}, in_yz_[side]);
      load_strip(volume, extent, {y + 1, z + 2 * side - 1, columns}, in_yz_[side + 2]);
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
  static Few sum_of(const std::array<Strip, kRows>& rows, std::size_t i, const Value& value) {
    Few sum = 0;
    VOXSEG_UNROLL
    for (const Strip& row : rows) {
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
  std::array<Strip, 2> in_y_{};
  std::array<Strip, 2> in_z_{};
  std::array<Strip, 4> in_yz_{};
};

/// A block's own labels, while it is swept. The lanes past the end of a short block are outside.
struct RowBlock {
  Lanes<Label> before;
  Strip now;
  LaneList moved;
  std::int32_t discord = 0;

  void move(std::size_t i, Label label, std::int32_t loyalty) {
    now[i + 1] = label;
    moved.add(i);
    discord += loyalty;
  }
};

/// From the quad of a row's first voxel that is inside, to its last.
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

/// A thread's work on a band. `Sweeper::sweep_block` makes a block's moves.
template <class Sweeper>
class BandSweeper {
 public:
  explicit BandSweeper(const Sweep& sweep) : sweeper_(sweep), voxels_(sweep.voxels) {
    if (sweep.histogram != nullptr) tally_ = sweep.histogram->tally();
  }

  void sweep_row(std::size_t y, std::size_t z) {
    const Extent extent = voxels_.extent;
    const Range inside =
        inside_columns(voxels_.labels.subspan((z * extent.y + y) * extent.x, extent.x));
    // Right to left: a block's last voxel is odd and must see the next block's first one updated,
    // while that one is even and must see it unchanged.
    for (std::size_t block = divide_up(inside.size(), kBlockVoxels); block-- > 0;) {
      const std::size_t begin = inside.begin + block * kBlockVoxels;
      sweep_block({y, z, {begin, std::min(inside.end, begin + kBlockVoxels)}});
    }
  }

  [[nodiscard]] SweepResult result() const { return result_; }

 private:
  void sweep_block(Place place) {
    const Range range = place.voxels(voxels_.extent);
    const UsedLanes lanes(range.size());
    RowBlock row;
    std::fill_n(&row.now[lanes.size() + 2 - kChunkVoxels], kChunkVoxels, kOutside);
    load_strip(voxels_.labels.data(), voxels_.extent, place, row.now);
    Label any = kOutside;
    for (const std::size_t i : lanes) any |= row.before[i] = row.now[i + 1];
    if (any == kOutside) return;

    prefetch_ahead_of(range);
    sweeper_.sweep_block(place, row);
    result_ += {static_cast<std::int64_t>(row.moved.size()), row.discord};
    for (const std::size_t i : row.moved) {
      voxels_.labels[range.begin + i] = row.now[i + 1];
      if (!tally_) continue;
      tally_->add(range.begin + i, row.before[i], -1);
      tally_->add(range.begin + i, row.now[i + 1], 1);
    }
  }

  /// The processor cannot foresee rows that go back and forth.
  void prefetch_ahead_of(Range range) const {
    const Extent extent = voxels_.extent;
    const auto prefetch = [&](const auto& all, std::size_t step) {
      constexpr std::size_t kCacheLine = 64;
      const std::size_t first = range.begin + step;
      if (first >= all.size() || all.size() - first < kBlockVoxels) return;
      VOXSEG_UNROLL
      for (std::size_t i = 0; i < kBlockVoxels; i += kCacheLine / sizeof(all[0]))
        __builtin_prefetch(&all[first + i]);
    };
    if (const auto* floats = std::get_if<std::span<const float>>(&voxels_.samples)) {
      prefetch(*floats, 2 * extent.x);
    } else {
      prefetch(std::get<0>(voxels_.samples), 2 * extent.x);
    }
    for (const std::size_t slice : {0 - extent.x * extent.y, std::size_t{0}, extent.x * extent.y})
      prefetch(voxels_.labels, slice + 3 * extent.x);
  }

  Sweeper sweeper_;
  const Voxels& voxels_;
  std::optional<LabelHistogram::Tally> tally_;
  SweepResult result_;
};

/// Sweeps the given rows, counted from each band's first, in the slices of one parity.
template <class Sweeper>
SweepResult sweep_bands(const Sweep& sweep, std::size_t parity, std::size_t band_rows,
                        const std::vector<std::size_t>& rows) {
  const Extent extent = sweep.voxels.extent;
  const std::size_t bands = divide_up(extent.y, band_rows);
  const std::size_t slices = (extent.z + 1 - parity) / 2;
  const std::size_t bands_per_piece = band_rows / std::min(rows.size(), extent.y);
  const auto parts = map_pieces(slices * bands, bands_per_piece, [&](Range piece) {
    BandSweeper<Sweeper> sweeper(sweep);
    run_with(sweep.set, [&] {
      for (std::size_t band = piece.begin; band < piece.end; ++band) {
        const std::size_t first = band % bands * band_rows;
        const std::size_t z = parity + 2 * (band / bands);
        for (const std::size_t row : rows) {
          if (first + row < extent.y) sweeper.sweep_row(first + row, z);
        }
      }
    });
    return sweeper.result();
  });
  SweepResult total;
  for (const SweepResult& part : parts) total += part;
  return total;
}

/// Sweeps the volume in an order that gives the labels of core/math/site_update.hpp.
template <class Sweeper>
SweepResult sweep_with(const Sweep& sweep) {
  const std::size_t band_rows =
      2 * divide_up(kVoxelsPerPiece / 4, std::max(sweep.voxels.extent.x, kBlockVoxels));
  std::vector<std::size_t> rows{0};
  for (std::size_t row = 2; row < band_rows; row += 2) rows.insert(rows.end(), {row, row - 1});
  SweepResult total;
  for (std::size_t parity = 0; parity < 2; ++parity) {
    total += sweep_bands<Sweeper>(sweep, parity, band_rows, rows);
    // A band's last row waits for the next band's first.
    total += sweep_bands<Sweeper>(sweep, parity, band_rows, {band_rows - 1});
  }
  return total;
}

}  // namespace voxseg::cpu
