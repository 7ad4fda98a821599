// The Gibbs, ICM and mean-field sweep, for one channel and a few classes. Layout:
// cuda/ops/sweep/cells.cuh.
//
// A label's support from the eight other rows is known before the row is touched, and a column's
// part in it serves three voxels. So a lane first weighs these rows for each class, and then goes
// through its voxels with only the two neighbours in the row left to add. It is bound by its
// instructions. Per voxel it moves a sample and a label, and for mean field a byte a class both
// ways. Priors add a byte a class.
#include "cuda/ops/sweep/cells.cuh"
#include "cuda/ops/sweep/data_terms.cuh"

namespace voxseg::cuda {
namespace {

/// A label's, at each of a cell's voxels.
struct Support {
  /// `value` turns a group of four neighbours into what they count for.
  template <class Value>
  __device__ void weigh_other_rows(const Surroundings& around, const RowWeights& weights,
                                   const Value& value) {
    const auto weigh = [&](Column column, Column own, std::uint32_t sum) {
      return dot_of_bytes(value(column.faces), own.faces,
                          dot_of_bytes(value(column.diagonals), own.diagonals, sum));
    };
    std::uint32_t aside[kCellVoxels + 2];
    unrolled<kCellVoxels + 2>(
        [&](unsigned i) { aside[i] = weigh(around.columns[i], weights.aside, 0); });
    unrolled<kCellVoxels>([&](unsigned i) {
      at[i] = weigh(around.columns[i + 1], weights.level, aside[i] + aside[i + 2]);
    });
  }

  std::uint32_t at[kCellVoxels];
};

/// A cell of labels or beliefs, and those next to it in its row, while it is updated.
struct InRow {
  __device__ void start(uint4 cell, const Surroundings& around) {
    *this = {{cell.x, cell.y, cell.z, cell.w}, around.before, around.after};
  }
  __device__ uint4 cell() const { return make_uint4(words[0], words[1], words[2], words[3]); }
  __device__ void set(unsigned i, std::uint32_t byte) {
    words[i / 4] = __byte_perm(words[i / 4], byte, 0x3210 ^ (4 ^ i % 4) << 4 * (i % 4));
  }
  /// Every lane must call it, once it has updated its first voxel.
  __device__ void see_next(const Cell& own) {
    const std::uint32_t next = __shfl_down_sync(kAllLanes, words[0], 1);
    if (own.right == Beyond::lane) after = next;
  }

  std::uint32_t words[kCellWords];
  std::uint32_t before;
  std::uint32_t after;
};

/// Loads a cell of labels or beliefs with all that is around it. Every lane must call it.
template <class Votes>
__device__ uint4 load_around(const std::uint8_t* own, const Row& row, const Cell& cell,
                             Surroundings& around) {
  const uint4 bytes = *reinterpret_cast<const uint4*>(own);
  gather<Votes>(own, Neighbours(own, row.steps), row.steps, cell, bytes, around);
  return bytes;
}

/// The neighbours count by their labels.
template <unsigned kRoom>
struct LabelSupports {
  using Votes = NibbleVotes<kRoom>;

  __device__ static std::uint32_t count(unsigned k, std::uint32_t group) {
    return Votes::votes(halves_of(std::uint64_t{1} << 8 * (k + 1)), group);
  }

  __device__ LabelSupports(const SweepArguments& arguments, std::uint64_t voxel, const Row& row,
                           const Cell& cell, InRow& labels) {
    Surroundings around;
    labels.start(load_around<Votes>(arguments.labels + voxel, row, cell, around), around);
    unrolled<kRoom>([&](unsigned k) {
      far[k].weigh_other_rows(around, row.weights,
                              [&](std::uint32_t group) { return count(k, group); });
    });
  }

  __device__ std::uint32_t of(unsigned k, unsigned i, const InRow& labels, const Row& row) const {
    const std::uint32_t pair = in_row_pair<Votes>(labels.before, labels.cell(), labels.after, i);
    return dot_of_bytes(count(k, pair), row.weights.in_row, far[k].at[i]);
  }

  Support far[kRoom];
};

/// The neighbours count by their beliefs.
template <unsigned kRoom>
struct BeliefSupports {
  __device__ BeliefSupports(const SweepArguments& arguments, std::uint64_t voxel, const Row& row,
                            const Cell& cell, InRow& /*labels*/) {
    unrolled<kRoom>([&](unsigned k) {
      // A class that only fills the room reads the first one's, and its cost rules it out.
      const Belief* own = arguments.beliefs +
                          (k < arguments.classes.count ? k : 0) * arguments.samples.plane + voxel;
      Surroundings around;
      near[k].start(load_around<ByteVotes>(own, row, cell, around), around);
      far[k].weigh_other_rows(around, row.weights, [](std::uint32_t group) { return group; });
    });
  }

  __device__ std::uint32_t of(unsigned k, unsigned i, const InRow& /*labels*/,
                              const Row& row) const {
    const std::uint32_t pair =
        in_row_pair<ByteVotes>(near[k].before, near[k].cell(), near[k].after, i);
    return dot_of_bytes(pair, row.weights.in_row, far[k].at[i]);
  }

  Support far[kRoom];
  InRow near[kRoom];
};

/// Returns the voxel's label. Mean field also gets its beliefs.
template <Optimizer kOptimizer, unsigned kRoom>
__device__ std::uint32_t choose(const SweepRule& rule, unsigned classes,
                                const float (&energies)[kRoom], std::uint32_t word,
                                std::uint32_t (&beliefs)[kRoom]) {
  Cheapest best;
  unrolled<kRoom>([&](unsigned k) { best.offer(k, energies[k]); });
  if constexpr (kOptimizer == Optimizer::icm) {
    return best.label;
  } else {
    float all[kRoom];
    float total = 0;
    unrolled<kRoom>([&](unsigned k) {
      all[k] = odds(rule, energies[k], best.score);
      if (k < 2 || k < classes) total += all[k];
    });
    if constexpr (kOptimizer == Optimizer::mean_field) {
      unrolled<kRoom>([&](unsigned k) { beliefs[k] = belief_of(all[k], total); });
      return best.label;
    } else {
      const float threshold = gibbs_threshold(rule, word, total);
      float running = 0;
      std::uint32_t drawn = 1;
      unrolled<kRoom - 1>([&](unsigned k) {
        running += all[k];
        drawn += k + 1 < classes && running <= threshold ? 1 : 0;
      });
      return drawn;
    }
  }
}

/// Every lane must call it, before the new labels are stored.
template <unsigned kRoom>
__device__ void count_moves(const Label* own, const Row& row, const Cell& cell, InRow now,
                            SweepTally& tally) {
  using Votes = NibbleVotes<kRoom>;
  Surroundings around;
  const uint4 before = load_around<Votes>(own, row, cell, around);
  now.after = around.after;
  now.see_next(cell);
  around.after = now.after;
  std::uint32_t changed = 0;
  std::uint32_t sum = 0;
  unrolled<kCellVoxels>([&](unsigned i) {
    const std::uint32_t from = byte_of(word_of(before, i / 4), i % 4);
    const std::uint32_t to = byte_of(now.words[i / 4], i % 4);
    const std::uint64_t ballot = ballot_of(from, to);
    changed += from != to ? 1 : 0;
    sum += tally_of<Votes, false>(around, i % 2 == 0 ? before : now.cell(), i,
                                  QuickMove{{}, halves_of(ballot), {}}, row.weights);
  });
  if (cell.exists)
    tally.add(changed, static_cast<std::int32_t>(sum - kCellVoxels * row.weights.total));
}

template <class Sample>
__device__ void load_samples(const SweepArguments& arguments, std::uint64_t voxel,
                             float (&x)[kCellVoxels]) {
  const typename OneChannel<Sample>::Samples samples(arguments, voxel);
  unrolled<kCellVoxels>([&](unsigned i) { x[i] = samples[i]; });
}

/// Every lane must call it.
template <Optimizer kOptimizer, unsigned kRoom, bool kHasPriors>
__device__ void weigh_cell(const SweepArguments& arguments, const Row& row, const Cell& cell,
                           SweepTally& tally) {
  constexpr bool kIsSoft = kOptimizer == Optimizer::mean_field;
  const uint4 own = labels_of(arguments, cell);
  if (!__any_sync(kAllLanes, (own.x | own.y | own.z | own.w) != kOutside)) return;
  const std::uint64_t voxel = cell.voxel;
  float x[kCellVoxels];
  arguments.samples.samples.is_float ? load_samples<float>(arguments, voxel, x)
                                     : load_samples<std::uint16_t>(arguments, voxel, x);
  const std::conditional_t<kHasPriors, HeldPriors<kRoom>, NoPriors> priors(arguments, voxel);
  InRow labels{{own.x, own.y, own.z, own.w}, 0, 0};
  std::conditional_t<kIsSoft, BeliefSupports<kRoom>, LabelSupports<kRoom>> supports(
      arguments, voxel, row, cell, labels);
  SweepRule rule = arguments.rule;
  rule.optimizer = kOptimizer;
  uint4 words[kCellWords] = {};
  const auto update = [&](unsigned i) {
    if (kOptimizer == Optimizer::gibbs && i % 4 == 0)
      words[i / 4] = quad_words(arguments, row, cell.index * kCellWords + i / 4);
    const float sample = clamp_to(arguments.samples.windows[0], x[i]);
    float energies[kRoom];
    unrolled<kRoom>([&](unsigned k) {
      float data = cost(arguments.classes.terms[k], sample);
      if constexpr (kHasPriors)
        data = with_prior(data, priors.of_class(k, i), arguments.prior_unit);
      energies[k] = local_energy(rule, data, supports.of(k, i, labels, row));
    });
    std::uint32_t beliefs[kRoom];
    const std::uint32_t label = choose<kOptimizer>(rule, arguments.classes.count, energies,
                                                   word_of(words[i / 4], i % 4), beliefs);
    if ((word_of(own, i / 4) & 0xFFU << 8 * (i % 4)) == kOutside) return;
    labels.set(i, label);
    if constexpr (kIsSoft)
      unrolled<kRoom>([&](unsigned k) { supports.near[k].set(i, beliefs[k]); });
  };
  update(0);
  if constexpr (kIsSoft) {
    unrolled<kRoom>([&](unsigned k) { supports.near[k].see_next(cell); });
  } else {
    labels.see_next(cell);
  }
  in_turn_after_first(update);

  const uint4 now = labels.cell();
  const bool has_moved =
      ((now.x ^ own.x) | (now.y ^ own.y) | (now.z ^ own.z) | (now.w ^ own.w)) != 0;
  if (__any_sync(kAllLanes, has_moved))
    count_moves<kRoom>(arguments.labels + voxel, row, cell, labels, tally);
  if (!cell.exists) return;
  if (has_moved) labels_of(arguments, cell) = now;
  if constexpr (kIsSoft) {
    unrolled<kRoom>([&](unsigned k) {
      if (k < arguments.classes.count)
        *reinterpret_cast<uint4*>(arguments.beliefs + k * arguments.samples.plane + voxel) =
            supports.near[k].cell();
    });
  }
}

/// Fewer blocks to a multiprocessor leave a thread more registers.
template <Optimizer kOptimizer, unsigned kRoom, bool kHasPriors>
__global__ void __launch_bounds__(kBlockThreads,
                                  (kRoom <= kMostWordClasses ? 4 : 3) - (kHasPriors ? 1 : 0))
    weigh_rows(const VOXSEG_GRID_CONSTANT SweepArguments arguments) {
  await_previous_kernel();
  SweepTally tally;
  for_cells<Shape::any>(arguments, [&](const Row& row, const Cell& cell) {
    weigh_cell<kOptimizer, kRoom, kHasPriors>(arguments, row, cell, tally);
  });
  tally.flush(arguments.counters);
}

template <Optimizer kOptimizer, unsigned kRoom>
auto entry_with_room(const Costs& costs) {
  return costs.priors != nullptr ? weigh_rows<kOptimizer, kRoom, true>
                                 : weigh_rows<kOptimizer, kRoom, false>;
}

template <Optimizer kOptimizer>
Kernel<SweepArguments> kernel_of(const Costs& costs) {
  return {name_of_sweep(costs), costs.terms.classes <= kMostWordClasses
                                    ? entry_with_room<kOptimizer, kMostWordClasses>(costs)
                                    : entry_with_room<kOptimizer, kMostWeighedClasses>(costs)};
}

}  // namespace

Kernel<SweepArguments> weighing_kernel(Optimizer optimizer, const Costs& costs) {
  if (optimizer == Optimizer::icm) return kernel_of<Optimizer::icm>(costs);
  if (optimizer == Optimizer::gibbs) return kernel_of<Optimizer::gibbs>(costs);
  return kernel_of<Optimizer::mean_field>(costs);
}

}  // namespace voxseg::cuda
