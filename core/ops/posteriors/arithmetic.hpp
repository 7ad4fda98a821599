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
      scores[k] = at_most(local_energy(rule, scores[k], neighbours.support(k + 1)), 1e30F);
      least = at_most(scores[k], least);
    }
    float total = 0;
    for (std::uint32_t k = 0; k < terms.classes; ++k) {
      const float own = odds(rule, scores[k], least);
      // Less than this is only the floor of `odds`.
      scores[k] = own > 0x1p-39F ? own : 0;
      total += scores[k];
    }
    float entropy = 0;
    for (std::uint32_t k = 0; k < terms.classes; ++k) {
      const float probability = scores[k] / total;
      if (probability > 0) entropy = fmaf(-probability, portable_log2(probability), entropy);
      if (posteriors != nullptr && places[k] != kNoPlace)
        posteriors[places[k] * patch.plane + index] = probability;
    }
    uncertainty[index] = at_most(entropy / portable_log2(static_cast<float>(terms.classes)), 1);
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    Point<kMaxClasses> scores;
    if (patch.labels[index] != kOutside) {
      Point<kMaxChannels> x;
      samples.load(index, x);
      for (std::uint32_t k = 0; k < terms.classes; ++k) scores.at[k] = cost_at(index, k, x);
    }
    conclude(patch, site, &scores.at[0]);
  }
};

void on_gpu(const Posteriors& op, const Slab& slab);

}  // namespace voxseg
