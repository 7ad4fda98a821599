// core/math/channels.hpp has a class's cost and sums. This is where a pass finds its voxels.
#pragma once

#include "core/math/prior.hpp"
#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// What each class costs at each voxel.
struct Costs {
  ClampedSamples samples;
  TermTable terms;
  /// A volume for each class; null if there are none.
  const PriorCode* priors;
  /// See `with_prior`.
  float prior_unit;

  /// `x` are the voxel's samples.
  template <unsigned kRoom>
  [[nodiscard]] VOXSEG_HOST_DEVICE float cost_at(std::uint64_t index, std::uint32_t k,
                                                 const Point<kRoom>& x) const {
    const float own = voxseg::cost(terms, k, x);
    return priors == nullptr ? own : with_prior(own, priors[k * samples.plane + index], prior_unit);
  }
};

enum class PassKind { nearest_moments, label_moments, mixture_moments, assign };

/// A pass's counters are the sum of `mixture_cost`, and then the classes' sums.
constexpr unsigned kTotalCounter = 0;
constexpr unsigned kFirstSumCounter = 1;

}  // namespace voxseg
