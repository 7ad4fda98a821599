// The Metropolis and MMD sweep, for up to four channels: one launch updates strips of rows
// (core/schedule/strips.hpp), and in each row the even x and then the odd x.
//
// A lane owns a cell of 16 voxels, and up to 32 lanes share a row; a longer row takes several
// segments. The lane loads its cell from the nine rows around it and regroups the labels by x into
// columns, each of which serves three voxels. Columns and labels at a cell's ends come from the
// next lane. Per voxel it needs a sample, a label in and a label out (4 or 6 bytes), and reads each
// label once more as a neighbour of the other slices.
//
// It is bound by its instructions. So a common sweep first tries a quick way (cuda/sweep_ways.cuh),
// and a warp takes the exact way only at the volume's edge, or if a decision was too close.
#include <type_traits>

#include "cuda/sweep_ways.cuh"

namespace voxseg::cuda {
namespace {

constexpr unsigned kCellWords = kCellVoxels / 4;
constexpr unsigned kSegmentVoxels = kWarpLanes * kCellVoxels;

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
  return {row.exists && index <= last_cell, index <= last_cell ? index : 0,
          index == 0 ? Beyond::nothing : within_row(lane == 0),
          index >= last_cell ? Beyond::nothing : within_row(lane == last_lane)};
}

__device__ inline uint4& labels_of(const SweepArguments& arguments, const Row& row,
                                   const Cell& cell) {
  return reinterpret_cast<uint4*>(arguments.voxels.labels + row.start)[cell.index];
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

/// The change in the cut if voxel i moves, plus the total weight. `labels` are the cell's.
template <class Votes>
__device__ std::uint32_t tally_of(const Surroundings& around, uint4 labels, unsigned i,
                                  uint2 ballot, const RowWeights& weights) {
  const std::uint32_t in_row =
      Votes::pair(i == 0 ? around.before : word_of(labels, (i - 1) / 4), (i + 3) % 4,
                  i + 1 == kCellVoxels ? around.after : word_of(labels, (i + 1) / 4), (i + 1) % 4);
  std::uint32_t tally = __dp4a(Votes::votes(ballot, in_row), weights.in_row, 0U);
#pragma unroll
  for (unsigned side = 0; side < 3; ++side) {
    const Column column = around.columns[i + side];
    const Column own = side == 1 ? weights.level : weights.aside;
    tally = __dp4a(Votes::votes(ballot, column.faces), own.faces, tally);
    tally = __dp4a(Votes::votes(ballot, column.diagonals), own.diagonals, tally);
  }
  return tally;
}

/// The block's, in shared memory.
template <class OwnData, class OwnVotes>
struct SweepTables {
  using Data = OwnData;
  using Votes = OwnVotes;
  Data data;
  Votes votes;
};

/// What a sweep makes of a cell.
struct Decisions {
  __device__ uint4 labels() const { return make_uint4(words[0], words[1], words[2], words[3]); }

  std::uint32_t words[kCellWords];
  std::uint32_t changed;
  std::int32_t cut;
};

/// Every lane must call it. `own` are the cell's labels.
template <class Tables, class Way>
__device__ Decisions decide(const SweepArguments& arguments, Way& way, const Row& row,
                            const Cell& cell, uint4 own) {
  using Votes = typename Tables::Votes;
  const Steps steps = way.steps();
  const std::uint64_t voxel = row.start + cell.index * kCellVoxels;
  const Neighbours loaded(arguments.voxels.labels + voxel, steps);
  const typename Tables::Data::Samples samples(arguments, voxel);
  std::uint32_t spreads[kCellVoxels];
  unrolled<kCellWords>([&](unsigned quad) {
    const uint4 words = quad_words(arguments, row, cell.index * kCellWords + quad);
    unrolled<4>([&](unsigned i) { spreads[4 * quad + i] = way.spread(word_of(words, i)); });
  });
  Surroundings around;
  gather<Votes>(arguments.voxels.labels + voxel, loaded, steps, cell, own, around);
  float prepared[kCellVoxels];
  unrolled<kCellWords>([&](unsigned quad) {
    way.prepare(samples, quad, word_of(own, quad), &spreads[4 * quad], &prepared[4 * quad]);
  });

  // One sum has the moves' tallies, and above them their number.
  constexpr std::uint32_t kOneMove = 1 << 20;
  std::uint32_t sum = 0;
  Decisions made{{own.x, own.y, own.z, own.w}};
  const auto update = [&](unsigned i) {
    const auto move = way.move(word_of(own, i / 4), i % 4, spreads[i]);
    const std::uint32_t tally =
        tally_of<Votes>(around, i % 2 == 0 ? own : made.labels(), i, move.ballot, way.weights());
    if (way.accepts(move, prepared[i], spreads[i], tally)) {
      made.words[i / 4] = __byte_perm(made.words[i / 4], move.ballot.y, 0x3210 | 7 << 4 * (i % 4));
      // The compiler would take a selection as well.
      asm volatile("add.u32 %0, %0, %1; add.u32 %0, %0, %2;"
                   : "+r"(sum)
                   : "r"(tally), "n"(kOneMove));
    }
  };
  // An odd voxel follows as soon as both its even neighbours are done, which frees their registers.
  update(0);
  const std::uint32_t right_labels = __shfl_down_sync(kAllLanes, made.words[0], 1);
  if (cell.right == Beyond::lane) around.after = right_labels;
#pragma unroll
  for (unsigned i = 2; i < kCellVoxels; i += 2) {
    update(i);
    update(i - 1);
  }
  update(kCellVoxels - 1);
  made.changed = sum / kOneMove;
  made.cut = static_cast<std::int32_t>(sum % kOneMove - made.changed * way.weights().total);
  return made;
}

/// Out of line, as it is rarely needed.
template <class Tables>
__device__ __noinline__ Decisions decide_exactly(const SweepArguments& arguments,
                                                 const Tables& tables, std::uint32_t y,
                                                 std::uint32_t z, std::uint64_t start) {
  Row row{true, y, z, start};
  find_neighbours(arguments, row);
  const Cell cell = cell_of<Shape::common>(arguments, row, 0);
  ExactWay<Tables> way{arguments, tables, row};
  return decide<Tables>(arguments, way, row, cell, labels_of(arguments, row, cell));
}

template <Shape kShape, class Tables>
__device__ Decisions decide_soonest(const SweepArguments& arguments, const Tables& tables,
                                    const Row& row, const Cell& cell, uint4 own) {
  if constexpr (kShape == Shape::any) {
    ExactWay<Tables> way{arguments, tables, row};
    return decide<Tables>(arguments, way, row, cell, own);
  } else {
    const Sides sides = sides_of(arguments, row);
    if (__all_sync(kAllLanes, arguments.quick.is_worthwhile && sides.y_before && sides.y_after &&
                                  sides.z_before && sides.z_after)) {
      QuickWay<Tables> way{arguments, tables};
      const Decisions made = decide<Tables>(arguments, way, row, cell, own);
      if (__all_sync(kAllLanes, way.is_certain())) return made;
    }
    return decide_exactly(arguments, tables, row.y, row.z, row.start);
  }
}

/// Every lane must call it. Returns whether any had a voxel inside. If that `is_likely`, it does
/// not wait to find out before it starts its other loads.
template <Shape kShape, class Tables>
__device__ bool sweep_cell(const SweepArguments& arguments, const Tables& tables, const Row& row,
                           const Cell& cell, bool is_likely, SweepTally& tally) {
  const uint4 own = labels_of(arguments, row, cell);
  const auto has_inside = [&] {
    return __any_sync(kAllLanes, (own.x | own.y | own.z | own.w) != kOutside);
  };
  if (!is_likely && !has_inside()) return false;
  const Decisions made = decide_soonest<kShape>(arguments, tables, row, cell, own);
  if (cell.exists && made.changed != 0) {
    labels_of(arguments, row, cell) = made.labels();
    tally.add(made.changed, made.cut);
  }
  return has_inside();
}

/// Four blocks to a multiprocessor leave a thread 128 registers, which hold a cell without spills.
template <class Data, class Votes, Shape kShape>
__global__ void __launch_bounds__(kBlockThreads, 4)
    sweep_rows(const __grid_constant__ SweepArguments arguments) {
  __shared__ SweepTables<Data, Votes> tables;
  tables.data.load(arguments.terms);
  if constexpr (kShape == Shape::common)
    tables.votes.load_quick(arguments.classes, arguments.quick);
  tables.votes.load(arguments.classes);
  await_previous_kernel();
  const std::uint32_t segments =
      kShape == Shape::common ? 1 : (arguments.pitch - 1) / kSegmentVoxels + 1;
  SweepTally tally;
  bool had_inside = false;
  for_rows(arguments, [&](const Row& row) {
    // Right to left: a segment's last voxel is odd and must see the next segment's first one
    // updated, while that one is even and must see it unchanged.
    for (std::uint32_t segment = segments; segment-- > 0;) {
      const Cell cell = cell_of<kShape>(arguments, row, segment);
      had_inside = sweep_cell<kShape>(arguments, tables, row, cell, had_inside, tally);
      __syncwarp();
    }
  });
  tally.flush(arguments.counters);
}

template <class Data>
auto entry_for(unsigned classes, std::size_t pitch) {
  if (classes > kMostNibbleClasses) return sweep_rows<Data, ByteVotes, Shape::any>;
  using Votes = NibbleVotes<kMostNibbleClasses>;
  if constexpr (!std::is_same_v<Data, FewChannels>) {
    if (pitch <= kSegmentVoxels) {
      return classes <= kMostWordClasses
                 ? sweep_rows<Data, NibbleVotes<kMostWordClasses>, Shape::common>
                 : sweep_rows<Data, Votes, Shape::common>;
    }
  }
  return sweep_rows<Data, Votes, Shape::any>;
}

}  // namespace

Kernel<SweepArguments> fast_sweep_kernel(SampleType type, const TermTable& terms,
                                         std::size_t pitch) {
  const auto entry = terms.channels > 1         ? entry_for<FewChannels>
                     : type == SampleType::code ? entry_for<OneChannel<std::uint16_t>>
                                                : entry_for<OneChannel<float>>;
  return {"a sweep", reinterpret_cast<const void*>(entry(terms.classes, pitch))};
}

}  // namespace voxseg::cuda
