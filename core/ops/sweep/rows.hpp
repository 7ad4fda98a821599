// What the CPU's sweeps share.
//
// A thread takes a strip of rows (core/ops/sweep/strips.hpp), so that it streams through memory: a
// sweep reads each sample once and each label three times. A voxel's 24 neighbours in other rows
// are known before its row is touched, so these are weighed for a whole block at once; only the two
// neighbours in the row wait for the even x to be decided.
#pragma once

#include "core/device/slabs.hpp"
#include "core/ops/passes/block.hpp"
#include "core/ops/sweep/padded_rows.hpp"
#include "core/ops/sweep/strips.hpp"
#include "core/ops/sweep/sweep.hpp"

namespace voxseg::cpu {

struct RowSweep {
  Voxels voxels;
  TermTable terms;
  SweepRule rule;
  InstructionSet set;
  Belief* beliefs;
  /// If there is one, it is kept up to date.
  LabelHistogram* histogram;
};

/// Metropolis and MMD.
SweepResult proposing_sweep(const RowSweep& sweep);
/// Gibbs, ICM and mean field.
SweepResult weighing_sweep(const RowSweep& sweep);

/// A block's own labels, while it is swept. The lanes past the end of a short block are outside.
struct RowBlock {
  Lanes<Label> before;
  PaddedRow now;
  LaneList moved;
  std::int32_t cut = 0;

  /// Without a branch.
  void move(std::size_t i, Label label, std::int32_t cut_change, bool is_wanted = true) {
    const int all = -static_cast<int>(is_wanted);
    now[i + 1] = static_cast<Label>((label & all) | (before[i] & ~all));
    moved.add_if(i, is_wanted);
    cut += cut_change & all;
  }
};

/// A thread's work on its rows. `Sweeper::sweep_block` makes a block's moves.
template <class Sweeper>
class RowSweeper {
 public:
  explicit RowSweeper(const RowSweep& sweep) : sweeper_(sweep), voxels_(sweep.voxels) {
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
    load_whole_chunks(voxels_.labels.data(), voxels_.extent, place, row.now);
    // Not from that copy, whose stores a load would have to wait for.
    load_labels(&voxels_.labels[range.begin], range.size(), row.before);
    if (voxels_.labels[range.end - 1] == kOutside) {
      Label any = kOutside;
      for (const std::size_t i : lanes) any |= row.before[i];
      if (any == kOutside) return;
    }

    prefetch_ahead_of(range);
    sweeper_.sweep_block(place, row);
    result_ += {static_cast<std::int64_t>(row.moved.size()), row.cut};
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

template <class Sweeper>
SweepResult sweep_strips(const RowSweep& sweep, const Strips& strips) {
  const std::size_t height = sweep.voxels.extent.y;
  const std::size_t strips_per_piece =
      strips.period / std::min<std::size_t>(strips.rows_each, height);
  const auto parts = map_pieces(strips.count(), strips_per_piece, [&](Range piece) {
    RowSweeper<Sweeper> sweeper(sweep);
    run_with(sweep.set, [&] {
      for (std::size_t strip = piece.begin; strip < piece.end; ++strip) {
        const auto number = static_cast<std::uint32_t>(strip);
        const std::size_t first = strips.y(number);
        const std::size_t z = strips.z(number);
        for (std::uint32_t turn = 0; turn < strips.rows_each; ++turn) {
          const std::size_t y = first + strips.offset(turn);
          if (y < height) sweeper.sweep_row(y, z);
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
SweepResult sweep_with(const RowSweep& sweep) {
  const Extent extent = sweep.voxels.extent;
  const std::size_t period = 2 * divide_up(kVoxelsPerPiece / 4, std::max(extent.x, kBlockVoxels));
  SweepResult total;
  for (const Strips& strips : strips_of(whole(extent), {0, kRowColours}, period))
    total += sweep_strips<Sweeper>(sweep, strips);
  return total;
}

}  // namespace voxseg::cpu
