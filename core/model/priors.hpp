// Spatial priors, weighed against the rest as in Atropos (Avants et al. 2011):
//
//   posterior ~ prior^w (likelihood times Markov field)^(1 - w)
#pragma once

#include "core/model/mixture.hpp"
#include "core/ops/passes/passes.hpp"

namespace voxseg {

/// `weight` is w. For 0 there are no priors.
Priors weigh_priors(const Volume<PriorCode>& codes, double weight);

/// Each class, as the voxels that its prior favours have it. The scan must be in floats.
Model start_from_priors(const Scan& scan, const IntensityStatistics& statistics,
                        const Volume<PriorCode>& codes);

}  // namespace voxseg
