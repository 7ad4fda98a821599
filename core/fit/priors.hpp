#pragma once

#include <span>

#include "core/fit/mixture.hpp"
#include "core/ops/passes/passes.hpp"

namespace voxseg {

/// From a volume for each class, in any one scale. A voxel where all are 0 favours no class.
Buffer<PriorCode> encode_priors(std::span<const float> probabilities, std::size_t classes);

/// The posterior is prior^weight times the rest^(1 - weight), as in Atropos. None for the weight 0.
Priors weigh_priors(const Volume<PriorCode>& codes, double weight);

/// Each class as the voxels that its prior favours have it. The scan must be in floats.
Model start_from_priors(const Scan& scan, const Survey& survey, const Volume<PriorCode>& codes);

}  // namespace voxseg
