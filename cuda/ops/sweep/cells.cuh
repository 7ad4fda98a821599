// The layout of the tuned sweeps. One launch updates strips of rows (core/ops/sweep/strips.hpp),
// and in each row the even x and then the odd x.
//
// A lane owns a cell of 16 voxels, and up to 32 lanes share a row; a longer row takes several
// segments. The lane loads its cell from the nine rows around it and regroups the labels by x into
// columns, each of which serves three voxels. Columns and labels at a cell's ends come from the
// next lane.
#pragma once

#include "cuda/ops/sweep/neighbours.cuh"
#include "cuda/ops/sweep/rows.cuh"

namespace voxseg::cuda {

constexpr unsigned kCellWords = kCellVoxels / 4;

template <class Votes>
__device__ Column column_of(const std::uint32_t (&words)[kOtherRows], unsigned index) {
  return {Votes::group(words[0], words[1], words[2], words[3], index),
          Votes::group(words[4], words[5], words[6], words[7], index)};
}

/// The column beyond a segment's end, where there is no lane to ask. Inlined, its addresses would
/// cost every row, though only rows of several segments come here.
template <class Votes>
__device__ __noinline__ Column load_column(const Label* own, Steps steps) {
  std::uint32_t words[kOtherRows];
#pragma unroll
  for (unsigned other = 0; other < kOtherRows; ++other) {
    words[other] = steps.load<Label>(own, other);
  }
  return column_of<Votes>(words, 0);
}

/// What lies next to a cell's end.
enum class Beyond { lane, segment, nothing };

struct Cell {
  /// A lane beyond the row's end repeats the loads of its first cell, and changes nothing.
  bool exists;
  /// In the row.
  std::uint32_t index;
  Beyond left;
  Beyond right;
  /// Its first, in the slab.
  std::uint64_t voxel;
};

/// The common sweep has one channel, few classes and rows of one segment.
enum class Shape { common, any };

template <Shape kShape>
__device__ Cell cell_of(const SweepArguments& arguments, const Row& row, std::uint32_t segment) {
  const std::uint32_t last_lane = (1U << arguments.log2_row_lanes) - 1;
  const std::uint32_t lane = threadIdx.x & last_lane;
  const std::uint32_t index = segment * kWarpLanes + lane;
  const std::uint32_t last_cell = arguments.pitch / kCellVoxels - 1;
  const auto within_row = [](bool ends_segment) {
    return kShape == Shape::any && ends_segment ? Beyond::segment : Beyond::lane;
  };
  const std::uint32_t loaded = index <= last_cell ? index : 0;
  return {row.exists && index <= last_cell, loaded,
          index == 0 ? Beyond::nothing : within_row(lane == 0),
          index >= last_cell ? Beyond::nothing : within_row(lane == last_lane),
          row.start + loaded * kCellVoxels};
}

__device__ inline uint4& labels_of(const SweepArguments& arguments, const Cell& cell) {
  return *reinterpret_cast<uint4*>(arguments.labels + cell.voxel);
}

/// A cell's labels in the other rows.
struct Neighbours {
  __device__ Neighbours(const Label* own, const Steps& steps) {
#pragma unroll
    for (unsigned other = 0; other < kOtherRows; ++other)
      rows[other] = steps.load<uint4>(own, other);
  }

  uint4 rows[kOtherRows];
};

struct Surroundings {
  /// Voxel i's is at index i + 1.
  Column columns[kCellVoxels + 2];
  /// The row's labels next to the cell: in the last byte of the one, and the first of the other.
  std::uint32_t before;
  std::uint32_t after;
};

/// Fills all of it, but for `after` where the next lane is about to change that.
template <class Votes>
__device__ void gather(const Label* labels, const Neighbours& others, const Steps& steps,
                       const Cell& cell, uint4 own, Surroundings& around) {
  Column left{};
  Column right{};
  around.before = kOutside;
  around.after = kOutside;
  if (cell.left == Beyond::segment) {
    left = load_column<Votes>(labels - 1, steps);
    around.before = labels[-1] << 24;
  }
  if (cell.right == Beyond::segment) {
    right = load_column<Votes>(labels + kCellVoxels, steps);
    around.after = labels[kCellVoxels];
  }

#pragma unroll
  for (unsigned i = 0; i < kCellVoxels; ++i) {
    std::uint32_t words[kOtherRows];
#pragma unroll
    for (unsigned other = 0; other < kOtherRows; ++other) {
      words[other] = word_of(others.rows[other], i / 4);
    }
    around.columns[i + 1] = column_of<Votes>(words, i % 4);
  }

  const Column first = around.columns[1];
  const Column last = around.columns[kCellVoxels];
  const Column from_left{__shfl_up_sync(kAllLanes, last.faces, 1),
                         __shfl_up_sync(kAllLanes, last.diagonals, 1)};
  const Column from_right{__shfl_down_sync(kAllLanes, first.faces, 1),
                          __shfl_down_sync(kAllLanes, first.diagonals, 1)};
  const std::uint32_t left_labels = __shfl_up_sync(kAllLanes, own.w, 1);
  around.columns[0] = cell.left == Beyond::lane ? from_left : left;
  around.columns[kCellVoxels + 1] = cell.right == Beyond::lane ? from_right : right;
  if (cell.left == Beyond::lane) around.before = left_labels;
}

/// The same for PairVotes, in rows of one segment. A column's `faces` are all its pairs.
__device__ inline void gather_pairs(const Neighbours& others, const Cell& cell, uint4 own,
                                    Surroundings& around) {
  unrolled<kCellVoxels>([&](unsigned i) {
    std::uint32_t words[kOtherRows];
    unrolled<kOtherRows>(
        [&](unsigned other) { words[other] = word_of(others.rows[other], i / 4); });
    around.columns[i + 1].faces = PairVotes::pairs(words, i % 4);
  });
  const std::uint32_t left = __shfl_up_sync(kAllLanes, around.columns[kCellVoxels].faces, 1);
  const std::uint32_t right = __shfl_down_sync(kAllLanes, around.columns[1].faces, 1);
  const std::uint32_t left_labels = __shfl_up_sync(kAllLanes, own.w, 1);
  around.columns[0].faces = cell.left == Beyond::lane ? left : PairVotes::kNone;
  around.columns[kCellVoxels + 1].faces = cell.right == Beyond::lane ? right : PairVotes::kNone;
  around.before = cell.left == Beyond::lane ? left_labels : kOutside;
  around.after = kOutside;
}

/// Voxel i's two neighbours in its row. `before` and `after` are as in Surroundings.
template <class Votes>
__device__ std::uint32_t in_row_pair(std::uint32_t before, uint4 cell, std::uint32_t after,
                                     unsigned i) {
  return Votes::pair(i == 0 ? before : word_of(cell, (i - 1) / 4), (i + 3) % 4,
                     i + 1 == kCellVoxels ? after : word_of(cell, (i + 1) / 4), (i + 1) % 4);
}

/// The change in the cut if voxel i moves, plus the total weight. `labels` are the cell's.
template <class Votes, bool kIsPaired, class AnyMove>
__device__ std::uint32_t tally_of(const Surroundings& around, uint4 labels, unsigned i,
                                  const AnyMove& move, const RowWeights& weights) {
  const std::uint32_t in_row = in_row_pair<Votes>(around.before, labels, around.after, i);
  std::uint32_t tally = dot_of_bytes(Votes::votes(move.ballot, in_row), weights.in_row, 0U);
#pragma unroll
  for (unsigned side = 0; side < 3; ++side) {
    const Column column = around.columns[i + side];
    if constexpr (kIsPaired) {
      tally = dot_of_bytes(Votes::pair_votes(move.pair_ballot, column.faces),
                           side == 1 ? weights.level_pairs : weights.aside_pairs, tally);
    } else {
      const Column own = side == 1 ? weights.level : weights.aside;
      tally = dot_of_bytes(Votes::votes(move.ballot, column.faces), own.faces, tally);
      tally = dot_of_bytes(Votes::votes(move.ballot, column.diagonals), own.diagonals, tally);
    }
  }
  return tally;
}

/// Calls `update(i)` for the rest of a cell's voxels. An odd one follows as soon as both its even
/// neighbours are done, which frees their registers.
template <class Update>
__device__ void in_turn_after_first(const Update& update) {
#pragma unroll
  for (unsigned i = 2; i < kCellVoxels; i += 2) {
    update(i);
    update(i - 1);
  }
  update(kCellVoxels - 1);
}

/// Calls `visit(row, cell)` in every lane.
template <Shape kShape, class Visit>
__device__ void for_cells(const SweepArguments& arguments, const Visit& visit) {
  if constexpr (kShape == Shape::common) {
    // A lane has the same cell of every row.
    const Cell first = cell_of<kShape>(arguments, Row{true}, 0);
    const std::uint32_t index = kept(first.index);
    for_rows(arguments, index * kCellVoxels, [&](const Row& row) {
      visit(row, Cell{first.exists && row.exists, index, first.left, first.right, row.start});
      __syncwarp();
    });
  } else {
    for_rows(arguments, 0, [&](const Row& row) {
      // Right to left: a segment's last voxel is odd and must see the next segment's first one
      // updated, while that one is even and must see it unchanged.
      for (std::uint32_t segment = (arguments.pitch - 1) / kSegmentVoxels + 1; segment-- > 0;) {
        visit(row, cell_of<kShape>(arguments, row, segment));
        __syncwarp();
      }
    });
  }
}

}  // namespace voxseg::cuda
