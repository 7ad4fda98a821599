// The Metropolis and MMD sweep, for up to four channels. Layout: cuda/ops/sweep/cells.cuh. Per
// voxel it needs a sample, a label in and a label out (4 or 6 bytes), and reads each label once
// more as a neighbour of the other slices. Priors add a byte a class.
//
// It is bound by its instructions. So a common sweep first tries a quick way
// (cuda/ops/sweep/sweep_ways.cuh), and a warp takes the exact way only at the volume's edge, or if
// a decision was too close.
#include <type_traits>

#include "cuda/ops/sweep/cells.cuh"
#include "cuda/ops/sweep/sweep_ways.cuh"

namespace voxseg::cuda {
namespace {

/// The block's, in shared memory.
template <class OwnData, class OwnVotes, class OwnPriors>
struct SweepTables {
  using Data = OwnData;
  using Votes = OwnVotes;
  using Priors = OwnPriors;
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
  const std::uint64_t voxel = cell.voxel;
  const Neighbours loaded(arguments.labels + voxel, steps);
  const typename Tables::Data::Samples samples(arguments, voxel);
  const typename Tables::Priors priors(arguments, voxel);
  std::uint32_t spreads[kCellVoxels];
  unrolled<kCellWords>([&](unsigned quad) {
    const uint4 words = quad_words(arguments, row, cell.index * kCellWords + quad);
    unrolled<4>([&](unsigned i) { spreads[4 * quad + i] = way.spread(word_of(words, i)); });
  });
  Surroundings around;
  if constexpr (Way::kIsPaired) {
    gather_pairs(loaded, cell, own, around);
  } else {
    gather<Votes>(arguments.labels + voxel, loaded, steps, cell, own, around);
  }
  float prepared[kCellVoxels];
  unrolled<kCellWords>([&](unsigned quad) {
    way.prepare(samples, priors, quad, word_of(own, quad), &spreads[4 * quad], &prepared[4 * quad]);
  });

  // One sum has the moves' tallies, and above them their number.
  constexpr std::uint32_t kOneMove = 1 << 20;
  std::uint32_t sum = 0;
  Decisions made{{own.x, own.y, own.z, own.w}};
  const auto update = [&](unsigned i) {
    const auto move = way.move(word_of(own, i / 4), i % 4, spreads[i]);
    const std::uint32_t tally = tally_of<Votes, Way::kIsPaired>(
        around, i % 2 == 0 ? own : made.labels(), i, move, way.weights());
    const Offer offer{i, byte_of(word_of(own, i / 4), i % 4), byte_of(move.ballot.y, 3)};
    if (way.accepts(move, offer, priors, prepared[i], spreads[i], tally)) {
      made.words[i / 4] = __byte_perm(made.words[i / 4], move.ballot.y, 0x3210 | 7 << 4 * (i % 4));
      // The compiler would take a selection as well.
      asm volatile("add.u32 %0, %0, %1; add.u32 %0, %0, %2;"
                   : "+r"(sum)
                   : "r"(tally), "n"(kOneMove));
    }
  };
  update(0);
  const std::uint32_t right_labels = __shfl_down_sync(kAllLanes, made.words[0], 1);
  if (cell.right == Beyond::lane) around.after = right_labels;
  in_turn_after_first(update);
  made.changed = sum / kOneMove;
  made.cut = static_cast<std::int32_t>(sum % kOneMove - made.changed * way.weights().total);
  return made;
}

/// Out of line, as it is rarely needed.
template <class Tables>
__device__ __noinline__ Decisions decide_exactly(const SweepArguments& arguments,
                                                 const Tables& tables, std::uint32_t y,
                                                 std::uint32_t z) {
  Row row{true, y, z, (std::uint64_t{z} * arguments.height + y) * arguments.pitch};
  find_neighbours(arguments, row);
  const Cell cell = cell_of<Shape::common>(arguments, row, 0);
  ExactWay<Tables> way{arguments, tables, row};
  return decide<Tables>(arguments, way, row, cell, labels_of(arguments, cell));
}

template <Shape kShape, class Tables>
__device__ Decisions decide_soonest(const SweepArguments& arguments, const Tables& tables,
                                    const Row& row, const Cell& cell, uint4 own) {
  if constexpr (kShape == Shape::any) {
    ExactWay<Tables> way{arguments, tables, row};
    return decide<Tables>(arguments, way, row, cell, own);
  } else {
    if (__all_sync(kAllLanes, arguments.quick.is_worthwhile && row.is_inner)) {
      QuickWay<Tables> way{arguments, tables};
      const Decisions made = decide<Tables>(arguments, way, row, cell, own);
      if (__all_sync(kAllLanes, way.is_certain())) return made;
    }
    return decide_exactly(arguments, tables, row.y, row.z);
  }
}

/// Every lane must call it. Returns whether any had a voxel inside. If that `is_likely`, it does
/// not wait to find out before it starts its other loads.
template <Shape kShape, class Tables>
__device__ bool sweep_cell(const SweepArguments& arguments, const Tables& tables, const Row& row,
                           const Cell& cell, bool is_likely, SweepTally& tally) {
  const uint4 own = labels_of(arguments, cell);
  const auto has_inside = [&] {
    return Tables::Votes::kIsPaired ||
           __any_sync(kAllLanes, (own.x | own.y | own.z | own.w) != kOutside);
  };
  if (!is_likely && !has_inside()) return false;
  const Decisions made = decide_soonest<kShape>(arguments, tables, row, cell, own);
  if (cell.exists && made.changed != 0) {
    labels_of(arguments, cell) = made.labels();
    tally.add(made.changed, made.cut);
  }
  return has_inside();
}

/// Four blocks to a multiprocessor leave a thread 128 registers, which hold a cell without spills.
template <class Data, class Votes, class Priors, Shape kShape>
__global__ void __launch_bounds__(kBlockThreads, 4)
    sweep_rows(const VOXSEG_GRID_CONSTANT SweepArguments arguments) {
  __shared__ SweepTables<Data, Votes, Priors> tables;
  tables.data.load(arguments.terms);
  if constexpr (kShape == Shape::common)
    tables.votes.load_quick(arguments.classes, arguments.quick);
  tables.votes.load(arguments.classes);
  await_previous_kernel();
  SweepTally tally;
  bool had_inside = false;
  for_cells<kShape>(arguments, [&](const Row& row, const Cell& cell) {
    had_inside = sweep_cell<kShape>(arguments, tables, row, cell, had_inside, tally);
  });
  tally.flush(arguments.counters);
}

template <class Data, bool kHasPriors>
auto entry_for(unsigned classes, std::size_t pitch, bool is_all_inside) {
  using Fetched = std::conditional_t<kHasPriors, FetchedPriors, NoPriors>;
  if (classes > kMostNibbleClasses) return sweep_rows<Data, ByteVotes, Fetched, Shape::any>;
  using Votes = NibbleVotes<kMostNibbleClasses>;
  using Held = std::conditional_t<kHasPriors, HeldPriors<kMostNibbleClasses>, NoPriors>;
  if constexpr (!std::is_same_v<Data, FewChannels>) {
    if (pitch <= kSegmentVoxels) {
      using Few = std::conditional_t<kHasPriors, HeldPriors<kMostWordClasses>, NoPriors>;
      if (classes > kMostWordClasses) return sweep_rows<Data, Votes, Held, Shape::common>;
      if (is_all_inside) return sweep_rows<Data, PairVotes, Few, Shape::common>;
      return sweep_rows<Data, NibbleVotes<kMostWordClasses>, Few, Shape::common>;
    }
  }
  return sweep_rows<Data, Votes, Held, Shape::any>;
}

auto entries_for(const Costs& costs) {
  const bool has_priors = costs.priors != nullptr;
  if (costs.terms.channels > 1)
    return has_priors ? entry_for<FewChannels, true> : entry_for<FewChannels, false>;
  if (!costs.samples.samples.is_float) return entry_for<OneChannel<std::uint16_t>, false>;
  return has_priors ? entry_for<OneChannel<float>, true> : entry_for<OneChannel<float>, false>;
}

}  // namespace

Kernel<SweepArguments> proposing_kernel(const Costs& costs, std::size_t pitch, bool is_all_inside) {
  return {name_of_sweep(costs), entries_for(costs)(costs.terms.classes, pitch, is_all_inside)};
}

}  // namespace voxseg::cuda
