// The Metropolis decision for one voxel of the Potts field.
//
// A sweep visits the eight parity classes of (x, y, z) in the order of x + 2 y + 4 z. No two voxels
// of a class are neighbours, so within a class any order, or none, gives the same labels.
#pragma once

#include <cstdint>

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

struct SweepRule {
  NeighbourWeights weights;
  /// Bits that an unequal pair costs, per unit of weight.
  float coupling;
  float temperature;
  std::uint32_t sweep;
  std::uint64_t seed;
};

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

/// How many bits the neighbour term may rise before the move is refused:
/// -T log2(u), less the rise in the data term.
VOXSEG_HOST_DEVICE float slack(const SweepRule& rule, std::uint32_t spread, float current_cost,
                               float proposed_cost) {
  const auto uniform = static_cast<float>(static_cast<std::int32_t>((spread & 0xFFFFFF) | 1));
  return fmaf(-rule.temperature, rough_log2(uniform, -24), current_cost - proposed_cost);
}

/// `loyalty` is the weight of the neighbours that have the current label, less the weight of those
/// that have the proposed one.
VOXSEG_HOST_DEVICE bool accepts(const SweepRule& rule, std::int32_t loyalty, float slack) {
  return rule.coupling * static_cast<float>(loyalty) < slack;
}

}  // namespace voxseg
