// The sweep for any optimiser and any number of channels: one launch updates strips of rows
// (core/schedule/strips.hpp).
//
// A warp takes a row, first its even x and then its odd x, a voxel to a lane. The lane packs its 26
// neighbours' labels into seven words, so that a label's support is seven comparisons and dot
// products of bytes. Per voxel it moves the samples and a label, and a byte a class each for
// priors and for mean field's beliefs; the neighbours come through the cache.
#include "cuda/point.cuh"
#include "cuda/rows.cuh"

namespace voxseg::cuda {
namespace {

/// A byte for each neighbour, of a volume of labels or beliefs. What lies beyond the row is 0.
struct Neighbours {
  __device__ Neighbours(const std::uint8_t* own, const Row& row, bool has_left, bool has_right) {
    const bool has_aside = (row.weights.aside.faces | row.weights.aside.diagonals) != 0;
    level = column_at(own, row.steps);
    if (has_left) in_row = own[-1];
    if (has_right) in_row |= own[1] << 16;
    if (has_left && has_aside) left = column_at(own - 1, row.steps);
    if (has_right && has_aside) right = column_at(own + 1, row.steps);
  }

  /// The weighted sum of the bytes of `value(word)`.
  template <class Value>
  __device__ std::int32_t weigh(const Row& row, const Value& value) const {
    std::uint32_t sum = __dp4a(value(in_row), row.weights.in_row, 0U);
    const auto add = [&](Column column, Column weights) {
      sum = __dp4a(value(column.faces), weights.faces,
                   __dp4a(value(column.diagonals), weights.diagonals, sum));
    };
    add(level, row.weights.level);
    add(left, row.weights.aside);
    add(right, row.weights.aside);
    return static_cast<std::int32_t>(sum);
  }

  __device__ std::int32_t support(const Row& row, std::uint32_t label) const {
    return weigh(row, [&](std::uint32_t word) { return __vseteq4(word, label * kEachByte); });
  }

  __device__ static Column column_at(const std::uint8_t* own, const Steps& steps) {
    std::uint32_t words[2] = {};
#pragma unroll
    for (unsigned other = 0; other < kOtherRows; ++other) {
      words[other / 4] |= std::uint32_t{steps.load<std::uint8_t>(own, other)} << other % 4 * 8;
    }
    return {words[0], words[1]};
  }

  Column level{};
  Column left{};
  Column right{};
  std::uint32_t in_row = 0;
};

/// Gibbs, ICM and mean field. `believe(k, belief)` is for the last.
template <class Energy, class Believe>
__device__ std::uint32_t weigh_labels(const SweepRule& rule, unsigned classes, std::uint32_t word,
                                      ScoreCache& cache, const Energy& energy_of,
                                      const Believe& believe) {
  Cheapest best;
  float total = 0;
  float running = 0;
  std::uint32_t drawn = 1;
  // Three rounds: the least energy, the sum of the odds, and their use. One loop keeps the code
  // short.
#pragma unroll 1
  for (unsigned round = 0; round < (rule.optimizer == Optimizer::icm ? 1 : 3); ++round) {
    const float threshold = gibbs_threshold(rule, word, total);
    for (unsigned k = 0; k < classes; ++k) {
      const float energy = round > 0 && cache.has(k) ? cache.get(k) : energy_of(k);
      const float own_odds = odds(rule, energy, best.score);
      if (round == 0) {
        best.offer(k, energy);
        cache.keep(k, energy);
      } else if (round == 1) {
        total += own_odds;
      } else if (rule.optimizer == Optimizer::mean_field) {
        believe(k, belief_of(own_odds, total));
      } else {
        running += own_odds;
        drawn += k + 1 < classes && running <= threshold ? 1 : 0;
      }
    }
  }
  return rule.optimizer == Optimizer::gibbs ? drawn : best.label;
}

template <class Sample, unsigned kRoom>
__device__ void update(const SweepArguments& arguments, const Row& row, std::uint32_t x,
                       ScoreCache& cache, SweepTally& tally) {
  const SweepRule& rule = arguments.rule;
  const TermTable& terms = arguments.terms;
  const std::uint64_t voxel = row.start + x;
  const std::uint32_t current = arguments.voxels.labels[voxel];
  if (current == kOutside) return;
  Point<kRoom> point;
  load_point<Sample>(arguments, voxel, point);
  const auto neighbours_in = [&](const std::uint8_t* volume) {
    return Neighbours(volume + voxel, row, x > 0, x + 1 < arguments.pitch);
  };
  const Neighbours labels = neighbours_in(arguments.voxels.labels);
  const bool draws = rule.optimizer != Optimizer::icm && rule.optimizer != Optimizer::mean_field;
  const std::uint32_t word = draws ? word_of(quad_words(arguments, row, x / 4), x % 4) : 0;

  const std::uint32_t spread = spread_word(word, terms.classes);
  std::uint32_t next = propose(spread, current, terms.classes);
  if (!proposes(rule.optimizer)) {
    const auto beliefs_in = [&](unsigned k) {
      return arguments.voxels.beliefs + k * arguments.voxels.plane;
    };
    const auto energy_of = [&](unsigned k) {
      const std::int32_t support =
          rule.optimizer == Optimizer::mean_field
              ? neighbours_in(beliefs_in(k)).weigh(row, [](std::uint32_t bytes) { return bytes; })
              : labels.support(row, k + 1);
      return local_energy(rule, cost_at(arguments, voxel, k, point), support);
    };
    next = weigh_labels(rule, terms.classes, word, cache, energy_of,
                        [&](unsigned k, Belief belief) { beliefs_in(k)[voxel] = belief; });
    if (next == current) return;
  }
  const std::int32_t cut_change = labels.support(row, current) - labels.support(row, next);
  if (proposes(rule.optimizer)) {
    float gain = 0;
#pragma unroll 1
    for (unsigned turn = 0; turn < 2; ++turn) {
      const float own = cost_at(arguments, voxel, (turn == 0 ? current : next) - 1, point);
      gain = turn == 0 ? own : gain - own;
    }
    if (!accepts(rule, cut_change, slack(rule, spread, gain))) return;
  }
  arguments.voxels.labels[voxel] = static_cast<Label>(next);
  tally.add(1, cut_change);
}

template <class Sample, unsigned kRoom>
__global__ void __launch_bounds__(kBlockThreads)
    sweep_voxels(const __grid_constant__ SweepArguments arguments) {
  __shared__ ScoreCache cache;
  await_previous_kernel();
  SweepTally tally;
  for_rows(arguments, [&](const Row& row) {
    if (!row.exists) return;
#pragma unroll 1
    for (unsigned parity = 0; parity < 2; ++parity) {
      for (std::uint32_t x = 2 * (threadIdx.x % kWarpLanes) + parity; x < arguments.pitch;
           x += 2 * kWarpLanes) {
        update<Sample, kRoom>(arguments, row, x, cache, tally);
      }
      __syncwarp();
    }
  });
  tally.flush(arguments.counters);
}

}  // namespace

Kernel<SweepArguments> general_sweep_kernel(SampleType type, const TermTable& terms) {
  const auto entry = type == SampleType::code ? sweep_voxels<std::uint16_t, 1>
                     : terms.channels <= 4    ? sweep_voxels<float, 4>
                     : terms.channels <= 16   ? sweep_voxels<float, 16>
                                              : sweep_voxels<float, kMaxChannels>;
  return {"a sweep", reinterpret_cast<const void*>(entry)};
}

}  // namespace voxseg::cuda
