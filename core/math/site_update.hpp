// The decision for one voxel of the Potts field, by each optimiser.
//
// A sweep visits the eight parity classes of (x, y, z) in the order of x + 2 y + 4 z. No two voxels
// of a class are neighbours, so within a class any order, or none, gives the same labels.
#pragma once

#include <cstdint>

#include "core/math/label.hpp"
#include "core/math/philox.hpp"
#include "core/math/portable.hpp"

namespace voxseg {

/// The weight of the nearest neighbour. Weights are integers, so that their sums are exact.
constexpr int kFullWeight = 255;

/// A neighbour's weight, by the axes along which it is offset. 0 leaves it out.
struct NeighbourWeights {
  std::uint8_t x;
  std::uint8_t y;
  std::uint8_t z;
  std::uint8_t xy;
  std::uint8_t xz;
  std::uint8_t yz;
  std::uint8_t xyz;
};

enum class Optimizer : std::uint8_t { metropolis, mmd, gibbs, icm, mean_field };

/// Whether it tries one other label on a voxel. The rest weigh every label.
VOXSEG_HOST_DEVICE constexpr bool proposes(Optimizer optimizer) {
  return optimizer == Optimizer::metropolis || optimizer == Optimizer::mmd;
}

struct SweepRule {
  NeighbourWeights weights;
  Optimizer optimizer;
  /// Bits that an unequal pair costs, per unit of weight.
  float coupling;
  float temperature;
  /// 1 / temperature, kept finite.
  float inverse_temperature;
  /// A draw is (24 random bits & mask) | base, in units of 2^-24. MMD's is all base, and
  /// the last bit is never random.
  std::uint32_t draw_mask;
  std::uint32_t draw_base;
  std::uint32_t sweep;
  std::uint64_t seed;
};

VOXSEG_HOST_DEVICE std::uint32_t draw_units(const SweepRule& rule, std::uint32_t bits) {
  return (bits & rule.draw_mask) | rule.draw_base;
}

VOXSEG_HOST_DEVICE float draw(const SweepRule& rule, std::uint32_t bits) {
  return static_cast<float>(static_cast<std::int32_t>(draw_units(rule, bits)));
}

/// log2(u), to kDrawLogError.
VOXSEG_HOST_DEVICE float draw_log(const SweepRule& rule, std::uint32_t bits) {
  return rough_log2(draw(rule, bits), -24);
}
constexpr float kDrawLogError = 4e-5F;

/// The random words of voxels 4 quad to 4 quad + 3 in row (y, z).
VOXSEG_HOST_DEVICE Words4 site_words(const SweepRule& rule, std::uint32_t quad, std::uint32_t y,
                                     std::uint32_t z) {
  return philox({quad, y, z, rule.sweep}, rule.seed);
}

/// One word gives two draws: times (classes - 1), its whole part picks the proposal and its 24-bit
/// fraction is a uniform number.
VOXSEG_HOST_DEVICE std::uint32_t spread_word(std::uint32_t word, std::uint32_t classes) {
  return (word >> 8) * (classes - 1);
}

/// Any label but `current`, each as likely.
VOXSEG_HOST_DEVICE std::uint32_t propose(std::uint32_t spread, std::uint32_t current,
                                         std::uint32_t classes) {
  const std::uint32_t other = (spread >> 24) + 1;
  return other == current ? classes : other;
}

/// How many bits the neighbour term may rise before the move is refused: -T log2(u), plus `gain`,
/// the fall in the data term.
VOXSEG_HOST_DEVICE float slack_at(const SweepRule& rule, float log_of_draw, float gain) {
  return fmaf(-rule.temperature, log_of_draw, gain);
}
VOXSEG_HOST_DEVICE float slack(const SweepRule& rule, std::uint32_t spread, float gain) {
  return slack_at(rule, draw_log(rule, spread), gain);
}

/// The cut is the summed weight of the unequal pairs. A move changes it by the weight of the
/// neighbours that have the current label, less that of those that have the proposed one.
VOXSEG_HOST_DEVICE float resistance(const SweepRule& rule, std::int32_t cut_change) {
  return rule.coupling * static_cast<float>(cut_change);
}
VOXSEG_HOST_DEVICE bool accepts(const SweepRule& rule, std::int32_t cut_change, float slack) {
  return resistance(rule, cut_change) < slack;
}

/// A label's energy at a voxel, up to a constant. `support` is the weight of the neighbours that
/// have the label; for mean field, the sum of their weights times their beliefs in it.
VOXSEG_HOST_DEVICE float local_energy(const SweepRule& rule, float cost, std::int32_t support) {
  const float unit = rule.optimizer == Optimizer::mean_field ? 1.0F / kCertain : 1;
  return fmaf(-rule.coupling * unit, static_cast<float>(support), cost);
}

/// A label's probability, relative to that of the voxel's best.
VOXSEG_HOST_DEVICE float odds(const SweepRule& rule, float energy, float least_energy) {
  return portable_exp2((least_energy - energy) * rule.inverse_temperature);
}

/// Gibbs takes the first label at which the running sum of the odds exceeds this.
VOXSEG_HOST_DEVICE float gibbs_threshold(const SweepRule& rule, std::uint32_t word,
                                         float total_odds) {
  return draw(rule, word >> 8) * 0x1p-24F * total_odds;
}

VOXSEG_HOST_DEVICE Belief belief_of(float odds, float total_odds) {
  return static_cast<Belief>(rounded_product(odds * portable_reciprocal(total_odds), kCertain));
}

}  // namespace voxseg
