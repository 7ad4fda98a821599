#pragma once

#include <span>

#include "core/fit/mixture.hpp"

namespace voxseg {

/// From a volume for each class, in any one scale. A voxel where all are 0 favours no class.
Buffer<PriorCode> encode_priors(std::span<const float> probabilities, std::size_t classes);

/// The posterior is prior^weight times the rest^(1 - weight), as in Atropos. None for the weight 0.
PriorView weigh_priors(std::span<const PriorCode> codes, double weight);

/// Each class as the voxels that its prior favours have it. The image must be in floats.
Model start_from_priors(Image& image, const Survey& survey, std::span<const PriorCode> codes,
                        Device& device);

}  // namespace voxseg
