// How probable each label is at a voxel, given its samples, its priors and its neighbours' labels.
#pragma once

#include "core/math/patch.hpp"
#include "core/math/prior.hpp"

namespace voxseg {

/// Its table is the classes, and its marks the priors, if any. It writes the entropy, from 0 to 1,
/// and then a volume for each class if `keeps_classes`. All are 0 outside.
struct Posterior {
  using Result = float;
  static constexpr int kReach = 1;

  TermTable shape;
  /// With the weights, the coupling and the temperature.
  SweepRule rule;
  float prior_unit;
  bool keeps_classes;

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint32_t kept = keeps_classes ? shape.classes : 0;
    if (patch.label(site) == kOutside) {
      for (std::uint32_t i = 0; i <= kept; ++i) patch.result<float>(site, i) = 0;
      return;
    }
    const TermTable terms = patch.terms(shape);
    const Neighbourhood neighbours(patch, site, rule.weights);
    Point<kMaxChannels> x;
    patch.load(site, terms.channels, x);
    Point<kMaxClasses> scores;
    float least = INFINITY;
    for (std::uint32_t k = 0; k < terms.classes; ++k) {
      float own = cost(terms, k, x);
      if (patch.marks != nullptr)
        own = with_prior(own, patch.marks[k * patch.plane + patch.index(site)], prior_unit);
      scores.at[k] = at_most(local_energy(rule, own, neighbours.support(k + 1)), 1e30F);
      least = at_most(scores.at[k], least);
    }
    float total = 0;
    for (std::uint32_t k = 0; k < terms.classes; ++k) {
      const float own = odds(rule, scores.at[k], least);
      // Less than this is only the floor of `odds`.
      scores.at[k] = own > 0x1p-39F ? own : 0;
      total += scores.at[k];
    }
    float entropy = 0;
    for (std::uint32_t k = 0; k < terms.classes; ++k) {
      const float probability = scores.at[k] / total;
      if (probability > 0) entropy = fmaf(-probability, portable_log2(probability), entropy);
      if (k < kept) patch.result<float>(site, k + 1) = probability;
    }
    patch.result<float>(site) =
        at_most(entropy / portable_log2(static_cast<float>(terms.classes)), 1);
  }
};

}  // namespace voxseg
