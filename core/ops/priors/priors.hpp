// Encodes a user's probability maps. It runs on the host as they are read, as the codes take a
// quarter of the floats' room on the bus and on a GPU.
#pragma once

#include <span>

#include "core/base/buffer.hpp"
#include "core/math/prior.hpp"

namespace voxseg {

/// `probabilities` has a volume for each class, in any one scale. A voxel where all are 0 favours
/// no class.
Buffer<PriorCode> encode_priors(std::span<const float> probabilities, std::size_t classes);

}  // namespace voxseg
