// The Metropolis sweep: one launch updates rows of one (y, z) parity, even x and then odd x.
//
// A lane owns a cell of 16 voxels, and up to 32 lanes share a row; a longer row takes several
// segments, and the blocks stride through the rows. The lane loads its cell from the nine rows
// around it and regroups the labels by x into columns, each of which serves three voxels. Columns
// and labels at a cell's ends come from the next lane. Per voxel it moves a sample, a label in and
// a label out (4 or 6 bytes), and 8 bytes of neighbours that the caches mostly hold; it is bound by
// integer arithmetic.
#include "cuda/neighbours.cuh"

namespace voxseg::cuda {
namespace {

constexpr unsigned kCellWords = kCellVoxels / 4;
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

__device__ Row find_row(const SweepArguments& arguments, std::uint32_t ordinal) {
  Row row;
  row.exists = ordinal < arguments.rows;
  const std::uint32_t from_slice_start = arguments.first_y / 2 + min(ordinal, arguments.rows - 1);
  row.y = arguments.first_y % 2 + 2 * (from_slice_start % arguments.rows_per_slice);
  row.z = arguments.first_z + 2 * (from_slice_start / arguments.rows_per_slice);
  const auto pitch = static_cast<std::int32_t>(arguments.pitch);
  const std::int64_t slice = std::int64_t{pitch} * arguments.height;
  row.start = row.z * slice + std::uint64_t{row.y} * arguments.pitch;

  const bool y_before = row.y > 0;
  const bool y_after = row.y + 1 < arguments.height;
  const bool z_before = row.z > 0;
  const bool z_after = row.z + 1 < arguments.depth;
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

/// Updates a cell, and returns how many of its voxels changed. Every lane must call it.
template <class Sample, class Votes>
__device__ std::uint32_t sweep_cell(const SweepArguments& arguments, const Votes& votes,
                                    const Row& row, const Cell& cell) {
  const SweepRule& rule = arguments.rule;
  const std::uint32_t classes = arguments.classes.count;
  Label* labels = arguments.voxels.labels + row.start + cell.x;
  const Sample* source = static_cast<const Sample*>(arguments.voxels.samples) + row.start + cell.x;

  const uint4 own = *reinterpret_cast<const uint4*>(labels);
  Surroundings around;
  gather<Votes>(labels, row.steps, cell, own, around);
  float samples[kCellVoxels];
  Words4 random[kCellWords];
#pragma unroll
  for (unsigned word = 0; word < kCellWords; ++word) {
    load_quad(source + 4 * word, &samples[4 * word]);
    random[word] = site_words(rule, cell.x / 4 + word, row.y, row.z);
  }

  const auto update = [&](unsigned i) {
    const std::uint32_t current = around.labels[i + 1];
    const std::uint32_t spread = spread_word(word_of(random[i / 4], i % 4), classes);
    const std::uint32_t proposed = propose(spread, current, classes);
    const float sample = clamp_to(arguments.voxels.window, samples[i]);
    const Move move = votes.move(current, proposed);
    const float room = slack(rule, spread, cost(move.from, sample), cost(move.to, sample));
    if (accepts(rule, loyalty_of<Votes>(around, i, move.ballot, row), room)) {
      around.labels[i + 1] = proposed;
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
  if (!cell.exists || changed == 0) return 0;
  *reinterpret_cast<uint4*>(labels) = make_uint4(words[0], words[1], words[2], words[3]);
  return changed;
}

/// Updates a row, and returns how many of this lane's voxels changed. Every lane must call it.
template <class Sample, class Votes>
__device__ std::uint32_t sweep_row(const SweepArguments& arguments, const Votes& votes,
                                   const Row& row) {
  const std::uint32_t log2_lanes = arguments.log2_row_lanes;
  const std::uint32_t last_lane = (1U << log2_lanes) - 1;
  const std::uint32_t lane = threadIdx.x & last_lane;
  const std::uint32_t last_cell = arguments.pitch / kCellVoxels - 1;

  // Right to left: a segment's last voxel is odd and must see the next segment's first one updated,
  // while that one is even and must see it unchanged.
  std::uint32_t changed = 0;
  for (std::uint32_t segment = (last_cell >> log2_lanes) + 1; segment-- > 0;) {
    const std::uint32_t index = (segment << log2_lanes) + lane;
    const Cell cell{row.exists && index <= last_cell, index <= last_cell ? index * kCellVoxels : 0,
                    index == 0 ? Beyond::nothing : (lane == 0 ? Beyond::segment : Beyond::lane),
                    index >= last_cell ? Beyond::nothing
                                       : (lane == last_lane ? Beyond::segment : Beyond::lane)};
    changed += sweep_cell<Sample>(arguments, votes, row, cell);
    __syncwarp();
  }
  return changed;
}

/// Four blocks to a multiprocessor leave a thread 128 registers, which hold a cell without spills.
template <class Sample, class Votes>
__global__ void __launch_bounds__(kBlockThreads, 4)
    sweep_rows(const __grid_constant__ SweepArguments arguments) {
  __shared__ Votes votes;
  votes.load(arguments.classes);
  await_previous_kernel();
  const std::uint32_t log2_lanes = arguments.log2_row_lanes;
  std::uint32_t changed = 0;
  for (std::uint32_t first = blockIdx.x * kBlockThreads; first >> log2_lanes < arguments.rows;
       first += gridDim.x * kBlockThreads) {
    const Row row = find_row(arguments, (first + threadIdx.x) >> log2_lanes);
    changed += sweep_row<Sample>(arguments, votes, row);
  }
  changed = warp_sum(changed);
  if (threadIdx.x % kWarpLanes == 0 && changed != 0) {
    atomicAdd(&arguments.counters[kTotalCounter], Counter{changed});
  }
}

template <class Votes>
Kernel<SweepArguments> sweep_with(SampleType type) {
  return by_sample_type("a Metropolis sweep", type, sweep_rows<std::uint16_t, Votes>,
                        sweep_rows<float, Votes>);
}

}  // namespace

Kernel<SweepArguments> sweep_kernel(SampleType type, unsigned classes) {
  return classes <= NibbleVotes::kMostClasses ? sweep_with<NibbleVotes>(type)
                                              : sweep_with<ByteVotes>(type);
}

}  // namespace voxseg::cuda
