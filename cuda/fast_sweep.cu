// The Metropolis and MMD sweep, for up to four channels: one launch updates rows of one (y, z)
// parity, even x and then odd x.
//
// A lane owns a cell of 16 voxels, and up to 32 lanes share a row; a longer row takes several
// segments, and the blocks stride through the rows. The lane loads its cell from the nine rows
// around it and regroups the labels by x into columns, each of which serves three voxels. Columns
// and labels at a cell's ends come from the next lane. Per voxel it moves a sample, a label in and
// a label out (4 or 6 bytes), and 8 bytes of neighbours that the caches mostly hold; it is bound by
// integer arithmetic.
#include "cuda/data_terms.cuh"
#include "cuda/neighbours.cuh"
#include "cuda/rows.cuh"

namespace voxseg::cuda {
namespace {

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
  std::uint32_t x;
  Beyond left;
  Beyond right;
};

/// A cell's neighbourhood: voxel i is at index i + 1, between the voxels next to the cell.
struct Surroundings {
  Column columns[kCellVoxels + 2];
  std::uint32_t labels[kCellVoxels + 2];
};

/// Fills all of it, but for the last label where the next lane is about to change that.
template <class Votes>
__device__ void gather(const Label* labels, const Steps& steps, const Cell& cell, uint4 own,
                       Surroundings& around) {
  constexpr unsigned kAfter = kCellVoxels + 1;
  Column left{};
  Column right{};
  around.labels[0] = kOutside;
  around.labels[kAfter] = kOutside;
  if (cell.left == Beyond::segment) {
    left = load_column<Votes>(labels - 1, steps);
    around.labels[0] = labels[-1];
  }
  if (cell.right == Beyond::segment) {
    right = load_column<Votes>(labels + kCellVoxels, steps);
    around.labels[kAfter] = labels[kCellVoxels];
  }

  uint4 others[kOtherRows];
#pragma unroll
  for (unsigned other = 0; other < kOtherRows; ++other) {
    others[other] = steps.load<uint4>(labels, other);
  }
#pragma unroll
  for (unsigned i = 0; i < kCellVoxels; ++i) {
    std::uint32_t words[kOtherRows];
#pragma unroll
    for (unsigned other = 0; other < kOtherRows; ++other) {
      words[other] = word_of(others[other], i / 4);
    }
    around.columns[i + 1] = column_of<Votes>(words, i % 4);
    around.labels[i + 1] = byte_of(word_of(own, i / 4), i % 4);
  }

  const Column first = around.columns[1];
  const Column last = around.columns[kCellVoxels];
  const Column from_left{__shfl_up_sync(kAllLanes, last.faces, 1),
                         __shfl_up_sync(kAllLanes, last.diagonals, 1)};
  const Column from_right{__shfl_down_sync(kAllLanes, first.faces, 1),
                          __shfl_down_sync(kAllLanes, first.diagonals, 1)};
  const std::uint32_t left_label = __shfl_up_sync(kAllLanes, around.labels[kCellVoxels], 1);
  around.columns[0] = cell.left == Beyond::lane ? from_left : left;
  around.columns[kAfter] = cell.right == Beyond::lane ? from_right : right;
  if (cell.left == Beyond::lane) around.labels[0] = left_label;
}

template <class Votes>
__device__ std::int32_t loyalty_of(const Surroundings& around, unsigned i, uint2 ballot,
                                   const Row& row) {
  std::uint32_t tally =
      __dp4a(Votes::votes(ballot, Votes::group(around.labels[i], around.labels[i + 2])), row.in_row,
             -row.total_weight);
#pragma unroll
  for (unsigned side = 0; side < 3; ++side) {
    const Column column = around.columns[i + side];
    const Column weights = side == 1 ? row.level : row.aside;
    tally = __dp4a(Votes::votes(ballot, column.faces), weights.faces, tally);
    tally = __dp4a(Votes::votes(ballot, column.diagonals), weights.diagonals, tally);
  }
  return static_cast<std::int32_t>(tally);
}

/// The block's tables, in shared memory.
template <class Data, class Votes>
struct Tables {
  Data data;
  Votes votes;
};

/// Every lane must call it.
template <class Data, class Votes>
__device__ void sweep_cell(const SweepArguments& arguments, const Tables<Data, Votes>& tables,
                           const Row& row, const Cell& cell, SweepTally& tally) {
  const SweepRule& rule = arguments.rule;
  const std::uint32_t classes = arguments.terms.classes;
  Label* labels = arguments.voxels.labels + row.start + cell.x;

  const uint4 own = *reinterpret_cast<const uint4*>(labels);
  Surroundings around;
  gather<Votes>(labels, row.steps, cell, own, around);
  float prepared[kCellVoxels];
  std::uint32_t spreads[kCellVoxels];
#pragma unroll
  for (unsigned first = 0; first < kCellVoxels; first += 4) {
    const Words4 random = site_words(rule, (cell.x + first) / 4, row.y, row.z);
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) spreads[first + i] = spread_word(word_of(random, i), classes);
    tables.data.prepare(arguments, row.start + cell.x + first, &around.labels[first + 1],
                        &spreads[first], &prepared[first]);
  }

  std::int32_t discord = 0;
  const auto update = [&](unsigned i) {
    const std::uint32_t current = around.labels[i + 1];
    const std::uint32_t proposed = propose(spreads[i], current, classes);
    const Move move = tables.votes.move(current, proposed);
    const std::int32_t loyalty = loyalty_of<Votes>(around, i, move.ballot, row);
    if (accepts(rule, loyalty, slack(rule, spreads[i], Data::gain(move, prepared[i])))) {
      around.labels[i + 1] = proposed;
      discord += loyalty;
    }
  };

  // An odd voxel follows as soon as both its even neighbours are done, which frees their registers.
  update(0);
  const std::uint32_t right_label = __shfl_down_sync(kAllLanes, around.labels[1], 1);
  if (cell.right == Beyond::lane) around.labels[kCellVoxels + 1] = right_label;
#pragma unroll
  for (unsigned i = 2; i < kCellVoxels; i += 2) {
    update(i);
    update(i - 1);
  }
  update(kCellVoxels - 1);

  std::uint32_t words[kCellWords];
  std::uint32_t changed = 0;
#pragma unroll
  for (unsigned word = 0; word < kCellWords; ++word) {
    const std::uint32_t* four = &around.labels[4 * word + 1];
    words[word] = four[0] + (four[1] << 8) + (four[2] << 16) + (four[3] << 24);
    changed = __dp4a(__vsetne4(words[word], word_of(own, word)), kEachByte, changed);
  }
  if (!cell.exists || changed == 0) return;
  *reinterpret_cast<uint4*>(labels) = make_uint4(words[0], words[1], words[2], words[3]);
  tally.add(changed, discord);
}

/// Every lane must call it.
template <class Data, class Votes>
__device__ void sweep_row(const SweepArguments& arguments, const Tables<Data, Votes>& tables,
                          const Row& row, SweepTally& tally) {
  const std::uint32_t log2_lanes = arguments.log2_row_lanes;
  const std::uint32_t last_lane = (1U << log2_lanes) - 1;
  const std::uint32_t lane = threadIdx.x & last_lane;
  const std::uint32_t last_cell = arguments.pitch / kCellVoxels - 1;

  // Right to left: a segment's last voxel is odd and must see the next segment's first one updated,
  // while that one is even and must see it unchanged.
  for (std::uint32_t segment = (last_cell >> log2_lanes) + 1; segment-- > 0;) {
    const std::uint32_t index = (segment << log2_lanes) + lane;
    const Cell cell{row.exists && index <= last_cell, index <= last_cell ? index * kCellVoxels : 0,
                    index == 0 ? Beyond::nothing : (lane == 0 ? Beyond::segment : Beyond::lane),
                    index >= last_cell ? Beyond::nothing
                                       : (lane == last_lane ? Beyond::segment : Beyond::lane)};
    sweep_cell(arguments, tables, row, cell, tally);
    __syncwarp();
  }
}

/// Four blocks to a multiprocessor leave a thread 128 registers, which hold a cell without spills.
template <class Data, class Votes>
__global__ void __launch_bounds__(kBlockThreads, 4)
    sweep_rows(const __grid_constant__ SweepArguments arguments) {
  __shared__ Tables<Data, Votes> tables;
  tables.data.load(arguments.terms);
  tables.votes.load(arguments.classes);
  await_previous_kernel();
  const std::uint32_t log2_lanes = arguments.log2_row_lanes;
  SweepTally tally;
  for (std::uint32_t first = blockIdx.x * kBlockThreads; first >> log2_lanes < arguments.rows;
       first += gridDim.x * kBlockThreads) {
    const Row row = find_row(arguments, (first + threadIdx.x) >> log2_lanes);
    sweep_row(arguments, tables, row, tally);
  }
  tally.flush(arguments.counters);
}

template <class Data>
Kernel<SweepArguments> sweep_with(unsigned classes) {
  const auto entry = classes <= NibbleVotes::kMostClasses ? sweep_rows<Data, NibbleVotes>
                                                          : sweep_rows<Data, ByteVotes>;
  return {"a sweep", reinterpret_cast<const void*>(entry)};
}

}  // namespace

Kernel<SweepArguments> fast_sweep_kernel(SampleType type, const TermTable& terms) {
  if (terms.channels > 1) return sweep_with<FewChannels>(terms.classes);
  return type == SampleType::code ? sweep_with<OneChannel<std::uint16_t>>(terms.classes)
                                  : sweep_with<OneChannel<float>>(terms.classes);
}

}  // namespace voxseg::cuda
