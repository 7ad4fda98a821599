// How probable each label is at a voxel, given its samples, its priors and its neighbours' labels.
#pragma once

#include "core/math/neighbourhood.hpp"
#include "core/ops/passes/arithmetic.hpp"

namespace voxseg {

/// All that it writes is 0 outside.
struct Posteriors : Costs {
  static constexpr int kReach = 1;

  /// With the weights, the coupling and the temperature.
  SweepRule rule;
  /// Where a rule has set other labels than the patch's, the posteriors are certain of these.
  const Label* final_labels;
  /// For each class, which of the volumes is its own, or `kNoPlace`.
  const std::uint8_t* places;
  /// The entropy, from 0 to 1.
  float* uncertainty;
  /// Null if they are not wanted.
  float* posteriors;

  // The steps from a class's cost to its probability, and to the uncertainty.

  [[nodiscard]] VOXSEG_HOST_DEVICE float energy(float cost, std::int32_t support) const {
    return at_most(local_energy(rule, cost, support), 1e30F);
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE float odds_or_none(float energy, float least) const {
    const float own = odds(rule, energy, least);
    // Less than this is only the floor of `odds`.
    return float_of(bits_of(own) & (own > 0x1p-39F ? ~0U : 0));
  }
  /// A probability of 0 adds nothing, as its logarithm comes out finite.
  VOXSEG_HOST_DEVICE static float with_entropy(float sum, float probability) {
    return fmaf(-probability, portable_log2(probability), sum);
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE float uncertainty_of(float entropy) const {
    // An organ may have one class alone, which leaves no entropy.
    const float most = portable_log2(static_cast<float>(terms.classes > 1 ? terms.classes : 2));
    return at_most(entropy / most, 1);
  }

  /// `scores[k]` has class k's cost if the voxel is inside, and is free to be changed.
  template <class Scores>
  VOXSEG_HOST_DEVICE void conclude(const Patch& patch, Site site, const Scores& scores) const {
    const std::uint64_t index = patch.index(site);
    const Label label = final_labels[index];
    if (label == kOutside || label != patch.labels[index]) {
      for (std::uint32_t k = 0; posteriors != nullptr && k < terms.classes; ++k) {
        if (places[k] != kNoPlace)
          posteriors[places[k] * patch.plane + index] = k + 1 == label ? 1 : 0;
      }
      uncertainty[index] = 0;
      return;
    }
    const Neighbourhood neighbours(patch, site, rule.weights);
    float least = INFINITY;
    for (std::uint32_t k = 0; k < terms.classes; ++k) {
      scores[k] = energy(scores[k], neighbours.support(k + 1));
      least = at_most(scores[k], least);
    }
    float total = 0;
    for (std::uint32_t k = 0; k < terms.classes; ++k)
      total += scores[k] = odds_or_none(scores[k], least);
    float entropy = 0;
    for (std::uint32_t k = 0; k < terms.classes; ++k) {
      const float probability = scores[k] / total;
      entropy = with_entropy(entropy, probability);
      if (posteriors != nullptr && places[k] != kNoPlace)
        posteriors[places[k] * patch.plane + index] = probability;
    }
    uncertainty[index] = uncertainty_of(entropy);
  }
};

void on_cpu(const Posteriors& op, const Slab& slab);
void on_gpu(const Posteriors& op, const Slab& slab);

}  // namespace voxseg
