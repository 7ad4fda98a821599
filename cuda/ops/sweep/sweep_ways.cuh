// The two ways in which a fast sweep decides a voxel. `prepare` leaves a float for each voxel of a
// quad, `move` gives the ballot for its neighbours, and `accepts` takes their tally.
#pragma once

#include "cuda/ops/sweep/data_terms.cuh"
#include "cuda/ops/sweep/rows.cuh"

namespace voxseg::cuda {

/// That of core/math/site_update.hpp, for any row. `Tables` has the block's `data` and `votes`.
template <class Tables>
struct ExactWay {
  using Data = typename Tables::Data;
  using Priors = typename Tables::Priors;
  static constexpr bool kIsPaired = false;

  __device__ const Steps& steps() const { return row.steps; }
  __device__ const RowWeights& weights() const { return row.weights; }
  __device__ std::uint32_t spread(std::uint32_t word) const {
    return spread_word(word, arguments.terms.classes);
  }
  __device__ void prepare(const typename Data::Samples& samples, const Priors& priors,
                          unsigned quad, std::uint32_t labels, const std::uint32_t* spreads,
                          float* prepared) const {
    tables.data.prepare(arguments, samples, priors, quad, labels, spreads, prepared);
  }
  __device__ Move move(std::uint32_t labels, unsigned index, std::uint32_t spread) const {
    return tables.votes.move(labels, index, spread, arguments.terms.classes);
  }
  __device__ bool accepts(const Move& move, Offer offer, const Priors& priors, float prepared,
                          std::uint32_t spread, std::uint32_t tally) const {
    const float gain = Data::gain(arguments, priors, move, offer, prepared);
    return voxseg::accepts(arguments.rule, static_cast<std::int32_t>(tally - row.weights.total),
                           slack(arguments.rule, spread, gain));
  }

  const SweepArguments& arguments;
  const Tables& tables;
  const Row& row;
};

/// That of cuda/ops/sweep/quick_rule.hpp, for one channel and a row that has others on all sides.
/// Its steps and weights are constants. Its decisions count only if it `is_certain` after them.
template <class Tables>
struct QuickWay {
  using Priors = typename Tables::Priors;
  static constexpr bool kIsPaired = Tables::Votes::kIsPaired;

  __device__ Steps steps() const { return steps_to(arguments.pitch, arguments.height, {}); }
  __device__ const RowWeights& weights() const { return arguments.quick.weights; }
  __device__ std::uint32_t spread(std::uint32_t word) const {
    // For three classes the shift differs from the product in the last bit, which no draw keeps.
    return Tables::Votes::kFitsWord ? word >> (10 - arguments.terms.classes)
                                    : spread_word(word, arguments.terms.classes);
  }
  __device__ void prepare(const typename Tables::Data::Samples& samples, const Priors& /*priors*/,
                          unsigned quad, std::uint32_t /*labels*/, const std::uint32_t* /*spreads*/,
                          float* places) const {
    unrolled<4>([&](unsigned i) { places[i] = place_of(arguments.quick, samples[4 * quad + i]); });
  }
  __device__ QuickMove move(std::uint32_t labels, unsigned index, std::uint32_t spread) const {
    return tables.votes.quick_move(labels, index, spread);
  }
  __device__ bool accepts(const QuickMove& move, Offer offer, const Priors& priors, float place,
                          std::uint32_t spread, std::uint32_t tally) {
    // Read as a float, an integer below 2^24 is that many times 2^-149.
    float log = float_of(draw_units(arguments.rule, spread)) * 0x1p125F;
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(log));
    const float plain = margin_of(arguments.quick, move.gain, place, log, tally);
    Verdict verdict{plain, fabsf(plain)};
    if constexpr (kAreGiven<Priors>) {
      verdict = under_priors(arguments.quick, plain, priors.code(offer.current, offer.voxel),
                             priors.code(offer.proposed, offer.voxel));
    }
    closest = fminf(closest, verdict.clearance);
    return verdict.margin > 0;
  }
  __device__ bool is_certain() const { return closest > arguments.quick.least_margin; }

  const SweepArguments& arguments;
  const Tables& tables;
  float closest = INFINITY;
};

}  // namespace voxseg::cuda
