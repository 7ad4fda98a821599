// What the CPU's sweeps share.
//
// Slices of one parity are independent, and so are a slice's rows of one parity. A thread takes a
// band of a slice's rows, and does each odd row as soon as both even rows beside it are done, so
// that it streams through memory: a sweep reads each sample once and each label three times. A
// voxel's 24 neighbours in other rows are known before its row is touched, so these are weighed for
// a whole block at once; only the two neighbours in the row wait for the even x to be decided.
#pragma once

#include "core/cpu/block.hpp"
#include "core/cpu/passes.hpp"
#include "core/cpu/strips.hpp"

namespace voxseg::cpu {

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

/// A thread's work on a band. `Sweeper::sweep_block` makes a block's moves.
template <class Sweeper>
class BandSweeper {
 public:
  explicit BandSweeper(const Sweep& sweep) : sweeper_(sweep), voxels_(sweep.voxels) {
    if (sweep.histogram != nullptr) tally_ = sweep.histogram->tally();
  }

  void sweep_row(std::size_t y, std::size_t z) {
    // Right to left: a block's last voxel is odd and must see the next block's first one updated,
    // while that one is even and must see it unchanged.
    for_blocks_of_row(voxels_.labels, voxels_.extent, y, z,
                      [&](Place place) { sweep_block(place); });
  }

  [[nodiscard]] SweepResult result() const { return result_; }

 private:
  void sweep_block(Place place) {
    const Range range = place.voxels(voxels_.extent);
    const UsedLanes lanes(range.size());
    RowBlock row;
    load_padded_strip(voxels_.labels.data(), voxels_.extent, place, row.now);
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
